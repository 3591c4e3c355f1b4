"""One robot on one map, made ready for any number of poses."""

from typing import Any, Protocol

from openral_census.base.cores import available_cores
from openral_census.base.errors import InputError, unknown_name
from openral_census.base.profile import KernelSettings
from openral_census.geometry.cell_tree import CellTree
from openral_census.kernel.batch.cpu import OnCpu
from openral_census.kernel.batch.tables import NO_CELLS, Plan, tables_of
from openral_census.kernel.map import Map
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Joint

DEVICES = ("cpu", "cuda")


class Checker(Protocol):
    def stops(self, rows: Any) -> Any:
        """Return, for each row of joint readings, whether `judge` gives anything but `clear`."""

    def minima(self, rows: Any) -> Any:
        """Return each link's least gap [m]; NaN if it neither trips nor can be shown to pass."""


def checker_of(
    model: CollisionModel,
    columns: tuple[Joint, ...],
    given: Map,
    settings: KernelSettings,
    device: str = "cpu",
    threads: int | None = None,
    *,
    believes_any_joints: bool = False,
) -> Checker:
    """Return a checker for rows of readings of `columns`, which must hold all `model.joints`.

    A row beyond the joint limits gets no figure, unless `believes_any_joints`.
    """
    if device not in DEVICES:
        raise InputError(unknown_name("device", str(device), DEVICES))
    if model.payloads:
        raise InputError(
            f"a batch cannot check {', '.join(model.payloads)}: its exemptions hold for one pose"
        )
    tree = CellTree.of(given.grid or NO_CELLS)
    tables = tables_of(model, columns, settings, given, tree, believes_any_joints)
    if device == "cpu":
        return OnCpu(tables, Plan.of(tables, tree), threads or available_cores())
    try:
        from openral_census.kernel.batch.cuda import OnCuda
    except ImportError as error:
        raise InputError("device 'cuda' needs pip install 'openral_census[cuda]'") from error
    return OnCuda(tables, Plan.of(tables, tree))
