"""One robot on one map, made ready for any number of poses."""

from typing import Any, Protocol

from openral_census.base.cores import available_cores
from openral_census.base.errors import InputError, unknown_name
from openral_census.geometry.balanced_tree import balanced_tree
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.coverage import check_coverage
from openral_census.kernel.engine.cpu import OnCpu
from openral_census.kernel.engine.lowering import NO_CELLS, coverage_of, tables_of, with_limits
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.rules import SELF, WORLD, Rules
from openral_census.kernel.situation import Situation
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Joint

DEVICES = ("cpu", "cuda")
# A batch takes short cuts that round differently. This keeps it from passing what `judge` stops.
_ROUNDING_M = 1e-12
EVERYWHERE = Lattice(Pose(translation=(-1e6, -1e6, -1e6)), 2e6, (1, 1, 1))


class Checker(Protocol):
    def stops(self, rows: Any) -> Any:
        """Return, for each row of joint readings, whether `judge` gives anything but `clear`."""

    def minima(self, rows: Any) -> Any:
        """Return each link's least gap [m]; NaN if it neither trips nor can be shown to pass."""


def checker_of(
    model: CollisionModel,
    columns: tuple[Joint, ...],
    situation: Situation,
    rules: Rules,
    device: str = "cpu",
    threads: int | None = None,
    *,
    believes_any_joints: bool = False,
) -> Checker:
    """Return a checker for rows of readings of `columns`, which must hold all `model.joints`.

    The situation's own joints are not used. A row beyond the joint limits gets no figure,
    unless `believes_any_joints`.
    """
    if device not in DEVICES:
        raise InputError(unknown_name("device", str(device), DEVICES))
    if situation.payloads:
        names = ", ".join(each.name for each in situation.payloads)
        raise InputError(f"a batch cannot check {names}: its exemptions hold for one pose")
    if others := [name for name in situation.maps if name != LIVE]:
        raise InputError(f"a batch checks one map, and cannot check the {others[0]} map too")
    if situation.exemptions:
        raise InputError(f"a batch cannot check under a {situation.exemptions[0].kind} exemption")
    given = situation.live
    grid = given.grid or NO_CELLS
    if given.borderline:
        grid |= given.borderline()
    covered = given.robot_lattice or grid.lattice
    extra_m = situation.extra_margin_m + _ROUNDING_M
    if WORLD not in rules.checks:
        grid, covered, given = NO_CELLS, EVERYWHERE, Map(NO_CELLS, is_complete=True)
    tables, plan = tables_of(model, columns, rules, grid.lattice, balanced_tree(grid), extra_m)
    # Where no link moves, the grid reaches the robot in every pose or in none.
    is_unreached = not model.moving_links and check_coverage(model, {}, covered, rules).outside
    is_in_doubt = rules.unmirrored_checks or rules.why_it_refuses(covered.size)
    tables = tables._replace(
        pairs=tables.pairs if SELF in rules.checks else tables.pairs[:0],
        coverage=coverage_of(covered, grid.lattice),
        is_evidence=not (given.doubt or is_unreached or is_in_doubt),
    )
    if not believes_any_joints:
        tables = with_limits(tables, model, columns)
    if device == "cpu":
        return OnCpu(tables, plan, threads or available_cores())
    try:
        from openral_census.kernel.engine.cuda import OnCuda
    except ImportError as error:
        raise InputError("device 'cuda' needs pip install 'openral_census[cuda]'") from error
    return OnCuda(tables, plan)
