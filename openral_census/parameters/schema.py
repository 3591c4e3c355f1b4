"""The parameters that are read, with the defaults that the nodes declare. Others are ignored."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from openral_census.base.files.yaml_file import Count, NonNegative, Number, Positive
from openral_census.robot.shapes import DOP_AXES

Numbers = tuple[Number, ...]
Lengths = tuple[Annotated[NonNegative, Field(le=1000)], ...]
Indices = tuple[int, ...]
Names = tuple[str, ...]


class _NodeParameters(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class KernelParameters(_NodeParameters):
    robot_name: str = ""
    hal_mode: str = "real"
    use_sim_time: bool | None = None
    """It is None only in a file that was written by hand, since a real dump always has it."""
    joint_position_min: tuple[float, ...] = ()
    joint_position_max: tuple[float, ...] = ()

    collision_n_links: int = 0
    collision_link_names: Names = ()
    collision_parent: Indices = ()
    collision_joint_kind: tuple[Literal[0, 1, 2, 3, 4], ...] = ()
    collision_dof_index: Indices = ()
    collision_origin_xyzrpy: Numbers = ()
    collision_axis: Numbers = ()
    collision_joint_names: Names = ()
    collision_base_dofs: Indices = ()
    collision_mimic_multiplier: Numbers = ()
    collision_mimic_offset: Numbers = ()
    collision_curve_point_first: Indices = ()
    collision_curve_point_count: Indices = ()
    collision_curve_points: Numbers = ()
    collision_capsule_link: Indices = ()
    collision_capsule_radius: Lengths = ()
    collision_capsule_half_length: Lengths = ()
    collision_capsule_origin_xyzrpy: Numbers = ()
    collision_box_link: Indices = ()
    collision_box_half_extents: Lengths = ()
    collision_box_origin_xyzrpy: Numbers = ()
    collision_box_hull: Indices = ()
    collision_hull_dop_lo: Numbers = ()
    collision_hull_dop_hi: Numbers = ()
    collision_hull_vertex_first: Indices = ()
    collision_hull_vertex_count: Indices = ()
    collision_hull_vertices: Numbers = ()
    collision_allowed_pairs: Indices = ()

    self_collision_enabled: bool = False
    self_collision_margin_m: Number = 0.0
    world_collision_enabled: bool = False
    world_voxel_enabled: bool = False
    world_voxel_margin_m: NonNegative = 0.0
    world_voxel_deadline_ms: Positive = 500.0
    world_voxel_max_cells: Count = 85**3
    world_voxel_data_age_budget_ms: Positive = 1500.0
    peer_voxel_enabled: bool = False
    peer_voxel_deadline_ms: Positive = 300.0
    peer_voxel_data_age_budget_ms: Positive = 300.0
    collision_state_deadline_ms: Positive = 200.0
    estop_reset_cooldown_s: NonNegative = 0.5

    collision_seed_dt_s: NonNegative = 0.0
    collision_ee_link_index: int = -1
    collision_predict_lambda: Positive = 0.05
    collision_predict_margin_growth_m: NonNegative = 0.01
    collision_predict_max_steps: Annotated[int, Field(ge=0)] = 0
    collision_scale_proximity_m: Number = 0.0

    attached_collision_enabled: bool = False
    attached_collision_margin_m: NonNegative = 0.0
    attached_collision_deadline_ms: Positive = 500.0
    attached_contact_tolerance_m: NonNegative = 0.001
    attached_max_objects: Count = 8
    attached_max_primitives: Count = 16
    attached_max_touch_links: Count = 32
    support_witness_max_patch_radius_m: Positive = 0.5
    support_witness_max_penetration_m: NonNegative = 0.01
    place_advisory_max_consecutive: int = 3
    place_region_max_age_s: NonNegative = 0.0
    grasp_region_max_age_s: NonNegative = 0.0
    grasp_allowance_enabled: bool = False
    grasp_contact_links: Names = ()
    tracked_release_clear_m: Positive = 0.04
    tracked_release_timeout_s: Positive = 3.0
    workspace_contact_enabled: bool = False
    workspace_contact_brake_enabled: bool = False
    workspace_contact_links: Names = ()
    workspace_contact_jaw_joints: Names = ()
    workspace_contact_max_speed_mps: NonNegative = 0.0
    workspace_contact_max_lead_m: NonNegative = 0.0
    workspace_contact_control_period_s: NonNegative = 0.0
    station_motion_translation_m: Positive = 0.02
    station_motion_rotation_rad: Positive = 0.02
    exemption_provider: str = ""
    exemption_provider_links: Names = ()

    @model_validator(mode="after")
    def _require_something_to_mirror(self) -> Self:
        if not (self.self_collision_enabled or self.world_voxel_enabled):
            raise ValueError(
                "self_collision_enabled and world_voxel_enabled are both off, "
                "so the kernel checks no link"
            )
        if not (self.collision_capsule_link or self.collision_box_link):
            raise ValueError("collision_capsule_link and collision_box_link hold no shape")
        if not self.collision_joint_names:
            raise ValueError("collision_joint_names is empty, so no joint can be read by name")
        return self

    @model_validator(mode="after")
    def _require_whole_arrays(self) -> Self:
        links = self.collision_n_links
        capsules, boxes = len(self.collision_capsule_link), len(self.collision_box_link)
        hulls = len(self.collision_hull_vertex_count)
        required = {
            **dict.fromkeys(("parent", "joint_kind", "dof_index"), links),
            "origin_xyzrpy": 6 * links,
            "axis": 3 * links,
            **dict.fromkeys(("capsule_radius", "capsule_half_length"), capsules),
            "capsule_origin_xyzrpy": 6 * capsules,
            "box_half_extents": 3 * boxes,
            "box_origin_xyzrpy": 6 * boxes,
            **dict.fromkeys(("hull_dop_lo", "hull_dop_hi"), len(DOP_AXES) * hulls),
            "hull_vertex_first": hulls,
            "curve_point_count": len(self.collision_curve_point_first),
        }
        may_be_empty = {
            **dict.fromkeys(("link_names", "mimic_multiplier", "mimic_offset"), links),
            "curve_point_first": links,
            "box_hull": boxes,
        }
        for name, count in (required | may_be_empty).items():
            given = len(getattr(self, f"collision_{name}"))
            if given != count and (given or name in required):
                raise ValueError(f"collision_{name} has {given} values, and needs {count}")
        for name, step in {"allowed_pairs": 2, "curve_points": 2, "hull_vertices": 3}.items():
            if len(getattr(self, f"collision_{name}")) % step:
                raise ValueError(f"collision_{name} needs its values in sets of {step}")
        return self

    @model_validator(mode="after")
    def _require_indices_in_range(self) -> Self:
        links, joints = self.collision_n_links, len(self.collision_joint_names)
        ranges = {
            **dict.fromkeys(("capsule_link", "box_link", "allowed_pairs"), range(links)),
            "dof_index": range(-1, joints),
            "base_dofs": range(joints),
            "box_hull": range(-1, len(self.collision_hull_vertex_count)),
        }
        for name, valid in ranges.items():
            if outside := [n for n in getattr(self, f"collision_{name}") if n not in valid]:
                raise ValueError(f"collision_{name} holds {outside[0]}, which is out of range")
        if not all(-1 <= parent < link for link, parent in enumerate(self.collision_parent)):
            raise ValueError("collision_parent must have each parent before its children")
        if self.collision_ee_link_index >= links:
            raise ValueError("collision_ee_link_index is out of range")
        for name in ("link_names", "joint_names"):
            if len(set(names := getattr(self, f"collision_{name}"))) < len(names):
                raise ValueError(f"collision_{name} holds a name twice")
        return self

    @property
    def link_names(self) -> Names:
        return self.collision_link_names or tuple(
            f"link_{number}" for number in range(self.collision_n_links)
        )


class BridgeParameters(_NodeParameters):
    base_frame: str = ""
    resolution: Positive | None = None
    box_size_x: Positive | None = None
    box_size_y: Positive | None = None
    box_size_z: Positive | None = None
    box_center_x: Number = 0.0
    box_center_y: Number = 0.0
    box_center_z: Number = 0.0
    coverage_radius_m: NonNegative = 0.0
    coverage_center_x: Number = 0.0
    coverage_center_y: Number = 0.0
    coverage_center_z: Number = 0.0


class ServerParameters(_NodeParameters):
    frame_id: str = ""
    resolution: Positive | None = None
    max_range: Number | None = Field(None, alias="sensor_model.max_range")
    hit: Number | None = Field(None, alias="sensor_model.hit")
    miss: Number | None = Field(None, alias="sensor_model.miss")
    clamp_min: Number | None = Field(None, alias="sensor_model.min")
    clamp_max: Number | None = Field(None, alias="sensor_model.max")
    point_cloud_min_x: float = -100.0
    point_cloud_min_y: float = -100.0
    point_cloud_min_z: float = -100.0
    point_cloud_max_x: float = 100.0
    point_cloud_max_y: float = 100.0
    point_cloud_max_z: float = 100.0


class SelfFilterParameters(_NodeParameters):
    joint_states_topic: str = ""
    collision_joint_names: Names = ()
    collision_joint_aliases: Names = ()
    padding_m: NonNegative | None = None
