"""The snapshot of the HAL for Isaac Sim: PhysX's contacts, with no distances and no poses."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from openral_census.openral.logs.ground_truth import GroundTruth, LoggedModel


class Contact(LoggedModel):
    """A collider of the robot and one of anything else, in the last physics step."""

    link: str
    other_prim: str
    other_body: str | None = None
    min_separation_m: float | None = None

    def is_with(self, object_id: str) -> bool:
        """Return whether the other collider is part of a prim that has this object's name."""
        path = f"{self.other_prim}/{self.other_body or ''}"
        return object_id.removeprefix("sim:") in path.split("/")


class _LoggedCell(LoggedModel):
    resolution: Annotated[float, Field(ge=0, lt=1000)] | None = None


class IsaacTruth(GroundTruth):
    robot_world_contacts: list[Contact] | None = None
    self_contact_points: int | None = None
    attached_object_ids: tuple[str, ...] = ()
    evidence_voxel: _LoggedCell | None = None

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Drop the keys that this HAL writes as null because only MuJoCo can fill them."""
        return {key: value for key, value in content.items() if value is not None}

    @property
    def resolution_m(self) -> float | None:
        return self.evidence_voxel.resolution if self.evidence_voxel else None

    @property
    def shows_earlier_actions(self) -> bool:
        return bool(self.attached_object_ids) or super().shows_earlier_actions


def parse_truth(content: dict[str, Any]) -> GroundTruth:
    model = IsaacTruth if content.get("backend") == "isaacsim" else GroundTruth
    return model.model_validate(content)
