"""Python that applies a fix to a running simulation, and refuses any other state."""

import inspect

from openral_census.records.repair import Repair
from openral_census.repair import guard
from openral_census.sim.world import World

# Far above rounding, and under the change from moving one geom by a few millimetres.
_FINGERPRINT_TOLERANCE = 1e-3
FINGERPRINT_SUMS = 8


def stored_fingerprint(world: World) -> tuple[float, ...]:
    return tuple(guard.fingerprint(world.model, world.start).round(6).tolist())


def snippet(repair: Repair) -> str | None:
    """Return code that applies the fix to a freshly reset `model` and `data`, or None if no fix."""
    if repair.chosen is None or repair.accepted is None:
        return None
    rows = "".join(
        f"    {name!a}: ({repair.before.joint_positions[name]!r}, {position!r}),\n"
        for name, position in repair.accepted.joint_positions.items()
    )
    functions = inspect.getsource(guard.move_joints)
    check = "# The state of this old record is not at hand, so only the joints are compared.\n"
    if repair.fingerprint:
        functions = f"{inspect.getsource(guard.fingerprint)}\n{functions}"
        label = repair.label or f"{repair.scene} layout {repair.layout}"
        refusal = f"this fix is for another state: {label}, at reset"
        check = (
            f"expected = {list(repair.fingerprint)}\n"
            "if not np.allclose(fingerprint(model, data)[: len(expected)], expected, "
            f"rtol=0, atol={_FINGERPRINT_TOLERANCE}):\n"
            f"    raise ValueError({refusal!a})\n"
        )
    return (
        f"import mujoco\nimport numpy as np\nimport copy\n\n{functions}\n{check}"
        "# By MuJoCo's names: the position at the start and in the fix, in rad or m.\n"
        f"move_joints(model, data, {{\n{rows}}})\n"
    )
