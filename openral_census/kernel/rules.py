"""One kernel: its checks in order, and every constant. A profile's `kernel` section gives them.

What a kernel's version fixes is in `config/kernels/`. What a deployment sets has defaults here.
"""

import math
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from openral_census.base.errors import unknown_name
from openral_census.base.files.packaged import config_folder
from openral_census.base.files.yaml_file import (
    Count,
    NonNegative,
    Number,
    OwnSection,
    Positive,
    read_document,
)

SELF, WORLD, PAYLOAD_WORLD = "self", "world", "payload_world"
NEWEST_VERSION = "november-2026"


class Rules(OwnSection):
    """docs/configuration.md defines each key."""

    version: str = NEWEST_VERSION

    margin_m: NonNegative
    band_m: NonNegative = 0.0
    payload_margin_m: NonNegative = 0.0
    self_margin_m: Number | None = None
    extra_allowed_pairs: tuple[tuple[str, str], ...] | None = None
    tight_geometry: bool = False
    max_cells: Count = 85**3
    grid_deadline_s: Positive = 1.0
    source_deadline_s: Positive = 1.5
    peer_deadline_s: Positive = 0.3
    joint_deadline_s: Positive = 1.0

    checks: tuple[str, ...]
    has_boxes: bool
    cell_shape: Literal["cube", "ball"]
    names: Literal["deepest", "first"]
    hull_calls: Annotated[int, Field(ge=0)]
    margin_growth_m: NonNegative
    first_step_growths: Annotated[int, Field(ge=0)]
    damping: Positive
    cooldown_s: Positive

    max_objects: Count
    max_primitives: Count
    max_touch_links: Count
    max_patch_radius_m: Positive
    max_support_penetration_m: NonNegative
    support_tolerance_m: NonNegative
    max_region_half_extent_m: Positive
    max_region_volume_m3: Positive
    allowance_cells: NonNegative
    max_allowance_m: NonNegative
    advisory_cells: NonNegative
    max_advisory_m: NonNegative
    advisories_to_latch: Count
    max_base_motion: Positive

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_version(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return _constants_of(str(given.get("version", NEWEST_VERSION))) | given

    @model_validator(mode="after")
    def _require_the_world_check(self) -> Self:
        if WORLD not in self.checks:
            raise ValueError(f"checks must include {WORLD}, without which nothing can be clear")
        return self

    @model_validator(mode="after")
    def _keep_balls_from_boxes(self) -> Self:
        if self.cell_shape == "ball" and self.has_boxes:
            raise ValueError("no kernel takes a cell as a ball and has boxes too")
        return self

    def cell_as_taken(self, cell_m: float) -> tuple[float, float]:
        """Return a cell as half a cube's side, and a radius by which that cube is padded."""
        return (0.0, cell_m * math.sqrt(3) / 2) if self.cell_shape == "ball" else (cell_m / 2, 0.0)

    def predicted_margin_m(self, step: int) -> float:
        """Return what is added to every margin at a predicted step, the first of which is 0."""
        return self.margin_growth_m * (step + self.first_step_growths)


@cache
def _constants_of(version: str) -> dict[str, Any]:
    """Return a version's constants. Its file gives those that differ from the newest version's."""
    files = {file.stem: file for file in sorted((config_folder() / "kernels").glob("*.yaml"))}
    if version not in files:
        raise ValueError(unknown_name("version", version, files))
    own = read_document(files[version])
    assert isinstance(own, dict)
    return own if version == NEWEST_VERSION else _constants_of(NEWEST_VERSION) | own
