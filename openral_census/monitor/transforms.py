"""`/tf` and `/tf_static` by tf2's rules, since neither the wheels nor a replay has `tf2_ros`."""

from bisect import bisect_left
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from scipy.spatial.transform import Rotation, Slerp

from openral_census.base.errors import InputError
from openral_census.geometry.pose import Pose
from openral_census.openral.messages.fields import frame_of, is_rigid, pose_of, seconds

_KEPT_S = 10.0
_UNIT_TOLERANCE = 0.01
# A tracker may name a new frame for every object that it sees.
_MAX_MOVING_FRAMES = 2000
_STAMP = attrgetter("stamp_s")


@dataclass(frozen=True, slots=True)
class _Sample:
    stamp_s: float
    parent: str
    transform: Any

    @property
    def pose(self) -> Pose:
        return pose_of(self.transform.translation, self.transform.rotation)


@dataclass
class _PoseHistory:
    """One frame's poses on its parent, oldest first."""

    samples: list[_Sample] = field(default_factory=list)

    def add(self, sample: _Sample) -> None:
        samples = self.samples
        at = bisect_left(samples, sample.stamp_s, key=_STAMP)
        if at == len(samples) or samples[at].stamp_s != sample.stamp_s:
            samples.insert(at, sample)
            del samples[: bisect_left(samples, samples[-1].stamp_s - _KEPT_S, key=_STAMP)]

    def parent_at(self, stamp_s: float) -> str:
        earlier = (each for each in reversed(self.samples) if each.stamp_s <= stamp_s)
        return next(earlier, self.samples[0 if stamp_s else -1]).parent

    def pose_at(self, stamp_s: float, child: str) -> Pose:
        """Return the pose at a stamp, interpolated but never extrapolated."""
        oldest, newest = self.samples[0], self.samples[-1]
        if not oldest.stamp_s <= stamp_s <= newest.stamp_s:
            raise InputError(
                f"/tf from {newest.parent!r} to {child!r} is known from {oldest.stamp_s:.2f} "
                f"to {newest.stamp_s:.2f} s, not at {stamp_s:.2f} s"
            )
        at = bisect_left(self.samples, stamp_s, key=_STAMP)
        before, after = self.samples[at - 1], self.samples[at]
        if after.stamp_s == stamp_s:
            return after.pose
        if before.parent != after.parent:
            return before.pose
        share = (stamp_s - before.stamp_s) / (after.stamp_s - before.stamp_s)
        start, end = before.pose, after.pose
        turn = Slerp([0, 1], Rotation.from_matrix([start.rotation, end.rotation]))(share)
        return Pose(
            turn.as_matrix(), start.translation + share * (end.translation - start.translation)
        )


class TransformTree:
    def __init__(self) -> None:
        self._timeless: dict[str, _Sample] = {}
        """Static transforms, and those whose sender leaves the stamp unset."""
        self._moving: dict[str, _PoseHistory] = {}

    def add(self, entry: Any, *, static: bool) -> None:
        """Add a `TransformStamped`, or ignore it if tf2 would refuse it."""
        child = entry.child_frame_id.lstrip("/")
        parent = frame_of(entry)
        move = entry.transform
        if not (child and parent and child != parent):
            return
        if not is_rigid(move.translation, move.rotation, _UNIT_TOLERANCE):
            return
        sample = _Sample(seconds(entry.header.stamp), parent, move)
        history = self._moving.pop(child, None) or _PoseHistory()
        if static or not sample.stamp_s:
            self._timeless[child] = sample
            return
        self._timeless.pop(child, None)
        history.add(sample)
        self._moving[child] = history
        if len(self._moving) > _MAX_MOVING_FRAMES:
            del self._moving[next(iter(self._moving))]

    def forget_motion(self) -> None:
        """Forget the moving transforms. Static ones are sent only once, so they are kept."""
        self._moving.clear()

    def look_up(self, target: str, source: str, stamp_s: float) -> Pose:
        """Return `target_from_source` at a stamp. Zero means the latest common time."""
        above_source, above_target = self.lineage(source, stamp_s), self.lineage(target, stamp_s)
        common = next((frame for frame in above_source if frame in above_target), None)
        if common is None:
            raise InputError(f"/tf and /tf_static do not connect {source!r} to {target!r}")
        paths = [frames[: frames.index(common)] for frames in (above_target, above_source)]
        moving = [self._moving[frame] for path in paths for frame in path if frame in self._moving]
        stamp_s = stamp_s or min((history.samples[-1].stamp_s for history in moving), default=0)
        common_from_target, common_from_source = (self._along(path, stamp_s) for path in paths)
        return common_from_target.inverse() @ common_from_source

    def lineage(self, frame: str, stamp_s: float = 0) -> list[str]:
        """Return the frame and its ancestors, nearest first."""
        frames = [frame]
        while (parent := self._parent_of(frames[-1], stamp_s)) and parent not in frames:
            frames.append(parent)
        return frames

    def _parent_of(self, frame: str, stamp_s: float) -> str | None:
        if frame in self._moving:
            return self._moving[frame].parent_at(stamp_s)
        return self._timeless[frame].parent if frame in self._timeless else None

    def _along(self, path: list[str], stamp_s: float) -> Pose:
        pose = Pose()
        for frame in path:
            history = self._moving.get(frame)
            pose = (
                history.pose_at(stamp_s, frame) if history else self._timeless[frame].pose
            ) @ pose
        return pose
