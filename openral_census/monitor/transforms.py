"""`/tf` and `/tf_static`, without `tf2_ros`, which neither the wheels nor a replay has."""

from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from scipy.spatial.transform import Rotation, Slerp

from openral_census.base.errors import InputError
from openral_census.geometry.pose import Pose
from openral_census.monitor.decoders.fields import frame_of, rigid_pose, seconds

_SAMPLES_KEPT = 400
# How far past its newest or oldest sample a transform is still used.
_TOLERANCE_S = 0.2
_UNIT_TOLERANCE = 0.02


@dataclass
class _Edge:
    parent: str
    static: bool
    samples: deque[tuple[float, Any]] = field(default_factory=lambda: deque(maxlen=_SAMPLES_KEPT))


class TransformTree:
    def __init__(self) -> None:
        self._edges: dict[str, _Edge] = {}

    def update(self, message: Any, *, static: bool) -> None:
        for entry in message.transforms:
            child, parent = entry.child_frame_id.lstrip("/"), frame_of(entry)
            stamp_s, edge = seconds(entry.header.stamp), self._edges.get(child)
            if static or edge is None or edge.parent != parent or stamp_s <= edge.samples[-1][0]:
                edge = self._edges[child] = _Edge(parent, static)
            edge.samples.append((stamp_s, entry.transform))

    def forget_motion(self) -> None:
        """Static transforms are sent once, so they outlive a reset."""
        self._edges = {child: edge for child, edge in self._edges.items() if edge.static}

    def look_up(self, target: str, source: str, stamp_s: float) -> Pose:
        """`target_from_source` at that time, or the newest for a stamp of zero."""
        above_source, above_target = self._ancestors(source), self._ancestors(target)
        common = next((frame for frame in above_source if frame in above_target), None)
        if common is None:
            raise InputError(f"/tf and /tf_static do not connect {source!r} to {target!r}")

        def common_from(chain: list[str]) -> Pose:
            pose = Pose()
            for frame in chain[: chain.index(common)]:
                pose = self._parent_from(frame, stamp_s) @ pose
            return pose

        return common_from(above_target).inverse() @ common_from(above_source)

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._edges and self._edges[chain[-1]].parent not in chain:
            chain.append(self._edges[chain[-1]].parent)
        return chain

    def _parent_from(self, child: str, stamp_s: float) -> Pose:
        edge = self._edges[child]
        samples, name = edge.samples, f"/tf from {edge.parent!r} to {child!r}"

        def pose(index: int) -> Pose:
            transform = samples[index][1]
            return rigid_pose(transform.translation, transform.rotation, name, _UNIT_TOLERANCE)

        if edge.static or not stamp_s or not samples[-1][0]:
            return pose(-1)
        after = min(bisect_left(samples, stamp_s, key=lambda sample: sample[0]), len(samples) - 1)
        later_s = samples[after][0]
        if after == 0 or later_s <= stamp_s:
            if abs(later_s - stamp_s) > _TOLERANCE_S:
                raise InputError(f"{name} is stamped {later_s:.2f} s, not near {stamp_s:.2f} s")
            return pose(after)
        share = (stamp_s - samples[after - 1][0]) / (later_s - samples[after - 1][0])
        start, end = pose(after - 1), pose(after)
        turn = Slerp([0, 1], Rotation.from_matrix([start.rotation, end.rotation]))(share)
        return Pose(
            turn.as_matrix(), start.translation + share * (end.translation - start.translation)
        )
