"""The kernel's verdict for many poses on one map."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from openral_census.base.errors import InputError
from openral_census.census.given import GivenSettings
from openral_census.kernel.engine.batch import checker_of
from openral_census.records.map_file import read_map_file, setup_for_map


class Mirror:
    """One robot on one map file, with the answers of `check_map` at a planner's rate.

    Args:
        map_file: A `.bt` or `.ot` file, or a grid that the monitor saved.
        base: x, y, z [m] and yaw [rad] of the base frame in the map's frame.
        robot: A manifest file.
        profile: A profile's name or file.
        device: "cpu" or "cuda".
        threads: How many of the processor's cores to use; by default all.
        overrides: Values for the profile's keys, as in `{"kernel.margin_m": 0.02}`.
        kernel_params: A dump of a deployment's parameters, which decides the shapes and the rules.

    Attributes:
        joint_names: The columns of `q`, in the order that `--joints` takes.
        link_names: The columns of `minima`.
        margin_m: A link trips at this minimum or under.
        problem: Why the map can show no pose to be clear, or None.

    Raises:
        InputError: A file or an argument cannot be used, or there is no such device here.
    """

    def __init__(
        self,
        map_file: str | Path,
        base: Sequence[float] | None = None,
        robot: str | Path | None = None,
        profile: str | Path | None = None,
        device: str = "cpu",
        *,
        threads: int | None = None,
        overrides: Mapping[str, Any] | None = None,
        kernel_params: str | Path | None = None,
    ) -> None:
        if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
            raise InputError(f"threads must be a whole number of 1 or more, not {threads!r}")
        setup = setup_for_map(
            Path(map_file), GivenSettings(robot, profile, overrides or {}, kernel_params)
        )
        situation = read_map_file(Path(map_file), base, setup).situation
        model, kernel = setup.model, setup.profile.kernel
        columns = setup.robot.posed_joints
        self.joint_names = tuple(joint.name for joint in columns)
        self.link_names = model.links
        self.margin_m = kernel.margin_m + situation.extra_margin_m
        self.problem = situation.live.doubt
        self._is_on_a_gpu = device == "cuda"
        self._checker = checker_of(model, columns, situation, kernel, device, threads)

    def stops(self, q: Any) -> Any:
        """Return n booleans for `q[n, joints]` [rad or m], each true unless its pose is clear.

        So it is true also for a marginal pose, for joints that are not finite or are in another
        unit, and for a link that the grid does not reach.
        """
        return self._checker.stops(self._rows(q))

    def minima(self, q: Any) -> Any:
        """Return each link's least gap to a cell [m], as `[n, links]`: a lower bound if positive.

        It is NaN where nothing is known, and leaves out the self check, which `stops` makes.
        """
        return self._checker.minima(self._rows(q))

    def _rows(self, q: Any) -> Any:
        if self._is_on_a_gpu and (resident := getattr(q, "__cuda_array_interface__", None)):
            shape, dtype = tuple(resident["shape"]), np.dtype(resident["typestr"])
        else:
            try:
                is_masked = isinstance(q, np.ma.MaskedArray)
                q = q.astype(float).filled(np.nan) if is_masked else np.asarray(q)
            except (ValueError, TypeError) as error:
                raise InputError(f"q is not an array of numbers: {error}") from error
            shape, dtype = q.shape, q.dtype
        if dtype.kind not in "fiu":
            raise InputError(f"q holds {dtype}, and not real numbers")
        if shape[1:] != (len(self.joint_names),):
            raise InputError(
                f"q has the shape {shape}, and needs a row of {len(self.joint_names)} for each "
                f"pose: {', '.join(self.joint_names)}"
            )
        return q
