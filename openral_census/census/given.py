"""The settings of a deployment: its own parameters, else the user's, else a known stack's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup, is_same_size, load_setup
from openral_census.parameters import nodes
from openral_census.parameters.dump import Parameters
from openral_census.profile import DEFAULT_PROFILE, load_profile, packaged_cell_sizes
from openral_census.robot.reach import Reach
from openral_census.robot.sources.manifest import load_robot

UNKNOWN = "unknown"
_STACKS_OF_THE_PACKAGED_ROBOT = ("census", "current")
_ANY_REACH = Reach(
    (0.0, 0.0, 0.0), 0.1, ((-0.1, -0.1, -0.1), (0.1, 0.1, 0.1)), has_fixed_base=False
)
_WHAT_TO_PASS = (
    f"pass --kernel-params FILE, from `ros2 param dump /{nodes.KERNEL}`, or --robot and --profile"
)


@dataclass(frozen=True)
class GivenSettings:
    """What the user said of a deployment, which may be nothing."""

    robot: str | Path | None = None
    profile: str | Path | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    kernel_params: str | Path | None = None

    def check(self) -> None:
        """Raise InputError now for a file or a name that would be refused once it is used."""
        if self.kernel_params:
            self.setup_for(None, None)
            return
        if self.robot:
            load_robot(self.robot, needs_shapes=False)
        load_profile(self.profile or DEFAULT_PROFILE, lambda: _ANY_REACH, self.overrides)

    def setup_for(self, found: Parameters | Path | None, cell_m: float | None) -> Setup:
        """Return the setup, given any parameters that were found and the size of the grid's cells.

        Raises:
            InputError: The settings are not known, or cannot be used.
        """
        parameters = self.kernel_params or found
        profile, choices = self.profile, []
        if not (parameters or profile):
            profile, why = self._stack(cell_m)
            choices.append(f"no parameters of the kernel were found, so {why}")
        setup = load_setup(
            self.robot,
            profile,
            overrides=self.overrides,
            kernel_params=parameters,
            needs_a_sensor=False,
        )
        if choices and not self.robot:
            choices[0] += f", and the robot to be {setup.robot.name}"
        return replace(setup, choices=(*choices, *setup.choices))

    def _stack(self, cell_m: float | None) -> tuple[str, str]:
        """Return the profile to assume, and the reason."""
        is_described = "map.resolution_m" in self.overrides
        if is_described or (cell_m is None and self.robot):
            return DEFAULT_PROFILE, f"the profile is taken to be {DEFAULT_PROFILE}"
        if cell_m is None:
            raise InputError(
                f"neither the kernel's parameters nor its grid was found; {_WHAT_TO_PASS}"
            )
        cells = f"cells of {cell_m * 1000:g} mm"
        sizes_m = packaged_cell_sizes().items()
        stacks = [name for name, own in sizes_m if is_same_size(own, cell_m)]
        unfound = "no parameters of the kernel were found"
        if len(stacks) != 1:
            raise InputError(f"{unfound}, and no known stack has {cells}; {_WHAT_TO_PASS}")
        if not self.robot and stacks[0] not in _STACKS_OF_THE_PACKAGED_ROBOT:
            raise InputError(
                f"{unfound}, and {cells} show the profile to be {stacks[0]} but not which robot it "
                f"is; {_WHAT_TO_PASS.removesuffix(' and --profile')}"
            )
        return stacks[0], f"by its grid's {cells} the profile is taken to be {stacks[0]}"


def unknown_setup(problem: str) -> Setup:
    """Return the stand-in under which a kernel's stops are recorded, but nothing is judged."""
    setup = load_setup(None, "census")
    robot, profile = replace(setup.robot, name=UNKNOWN), replace(setup.profile, name=UNKNOWN)
    return Setup(robot, profile, problem=problem)
