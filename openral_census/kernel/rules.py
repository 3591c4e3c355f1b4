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


class WorkspaceRules(OwnSection):
    """What lets a slow hand touch things in a declared workspace."""

    links: tuple[str, ...]
    jaw_joints: tuple[str, ...] = ()
    max_speed_mps: Positive
    max_lead_m: Positive
    period_s: Positive
    brakes: bool = False


class Rules(OwnSection):
    """A kernel's checks and constants. docs/configuration.md defines each key."""

    version: str = NEWEST_VERSION

    margin_m: NonNegative
    band_m: NonNegative = 0.0
    payload_margin_m: NonNegative = 0.0
    self_margin_m: Number | None = None
    extra_allowed_pairs: tuple[tuple[str, str], ...] | None = None
    tight_geometry: bool = False
    max_cells: Count = 85**3
    grid_deadline_s: Positive = 1.0
    peer_deadline_s: Positive = 0.3
    peer_source_deadline_s: Positive = 0.3
    joint_deadline_s: Positive = 1.0
    payload_deadline_s: Positive = 5.0
    required_inputs: tuple[Literal["peers", "payloads"], ...] = ()
    predicts: bool = True
    tip_link: str | None = None
    predicted_steps: Count | None = None
    velocity_step_s: NonNegative = 0.0
    grasp_links: tuple[str, ...] = ()
    workspace: WorkspaceRules | None = None
    provider_links: tuple[str, ...] = ()
    unmirrored_checks: tuple[str, ...] = ()

    checks: tuple[str, ...]
    has_boxes: bool
    cell_shape: Literal["cube", "ball"]
    names: Literal["deepest", "first"]
    hull_calls: Annotated[int, Field(ge=0)]
    margin_growth_m: NonNegative
    first_step_growths: Annotated[int, Field(ge=0)]
    damping: Positive
    checks_slots_as_sent: bool
    cooldown_s: NonNegative
    source_deadline_s: Positive | None

    max_objects: Count
    max_primitives: Count
    max_touch_links: Count
    max_hull_vertices: Count
    max_patch_radius_m: Positive
    max_support_penetration_m: NonNegative
    support_tolerance_m: NonNegative
    max_region_half_extent_m: Positive
    max_region_volume_m3: Positive
    max_place_shapes: Count
    max_place_timeout_s: Positive
    place_region_age_s: Positive
    allowance_cells: NonNegative
    max_allowance_m: NonNegative
    advisory_cells: NonNegative
    max_advisory_m: NonNegative
    advisories_to_latch: Count
    max_grasp_half_extent_m: Positive
    max_grasp_volume_m3: Positive
    max_grasp_timeout_s: Positive
    grasp_region_age_s: Positive
    max_workspace_half_extent_m: Positive
    max_workspace_volume_m3: Positive
    release_clear_m: Positive
    release_timeout_s: Positive
    max_base_shift_m: Positive
    max_base_turn_rad: Positive

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_version(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return _constants_of(str(given.get("version", NEWEST_VERSION))) | given

    @model_validator(mode="after")
    def _require_a_check_of_links(self) -> Self:
        if not {SELF, WORLD} & set(self.checks):
            raise ValueError(f"checks must include {WORLD} or {SELF}, or nothing can be clear")
        return self

    @model_validator(mode="after")
    def _keep_balls_from_boxes(self) -> Self:
        if self.cell_shape == "ball" and self.has_boxes:
            raise ValueError("no kernel takes a cell as a ball and has boxes too")
        return self

    @property
    def checks_payloads(self) -> bool:
        return any(name.startswith("payload_") for name in self.checks)

    @property
    def named_links(self) -> dict[str, tuple[str, ...]]:
        """The links that the rules name, by key."""
        return {
            "extra_allowed_pairs": sum(self.extra_allowed_pairs or (), ()),
            "tip_link": (self.tip_link,) if self.tip_link else (),
            "grasp_links": self.grasp_links,
            "workspace.links": self.workspace.links if self.workspace else (),
            "provider_links": self.provider_links,
        }

    def why_it_refuses(self, size: tuple[int, int, int]) -> str | None:
        """Return why the kernel refuses a grid of this size, if its cap is known, or None."""
        if "max_cells" not in self.model_fields_set or math.prod(size) <= self.max_cells:
            return None
        return (
            f"the kernel drops every action, as the grid's {math.prod(size)} cells are over "
            f"kernel.max_cells ({self.max_cells})"
        )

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
