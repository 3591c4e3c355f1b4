"""Running the kernel's checks in its order. Every verdict comes from here."""

from dataclasses import replace

from openral_census.kernel.checks import CHECKS
from openral_census.kernel.checks.check import Case
from openral_census.kernel.checks.itself import PAYLOAD_SELF
from openral_census.kernel.coverage import check_coverage
from openral_census.kernel.joints import why_unusable
from openral_census.kernel.map import BORDERLINE, LIVE, Map
from openral_census.kernel.rules import SELF, WORLD, Rules
from openral_census.kernel.self_gaps import SelfCheck
from openral_census.kernel.situation import Situation
from openral_census.kernel.stop import KernelStop
from openral_census.kernel.trip import Trip
from openral_census.kernel.verdict import Answer, Truth, Verdict
from openral_census.robot.collision_model import CollisionModel


def judge(
    model: CollisionModel,
    situation: Situation,
    rules: Rules,
    truth: Truth | None = None,
    said: KernelStop | None = None,
    answer: Answer | None = None,
) -> Verdict:
    """Return the verdict on a situation. `answer` is the mirror's, if another process has it."""
    model = model.attach(situation.payloads)
    on_ideal = None
    if unusable := why_unusable(model, situation.joints) or (truth and truth.misfit):
        answer = Answer(unusable=unusable, problem=unusable)
    else:
        answer = answer or _answer(Case(model, rules, situation))
        if truth and truth.ideal:
            on_ideal = _answer(Case(model, rules, situation.on(truth.ideal)))
    return Verdict(
        model=model,
        rules=rules,
        situation=situation,
        answer=answer,
        on_ideal=on_ideal,
        truth=truth,
        said=said,
    )


def trips_of(case: Case) -> tuple[Trip, ...]:
    measured = (CHECKS[name].measure(case) for name in case.rules.checks)
    return tuple(trip for pairs in measured for trip in pairs if trip.trips)


def may_be_excused(trip: Trip, case: Case) -> bool:
    """Return whether the kernel asks its provider about this pair. That cannot be mirrored."""
    holders = {name: each.link for name, each in case.model.payloads.items()}
    links = {holders.get(name, name) for name in (trip.link, trip.other)}
    return trip.map in (None, LIVE) and not links.isdisjoint(case.rules.provider_links)


def _answer(case: Case) -> Answer:
    trips = trips_of(case)
    problem, leaving = _fitness_of_the_map(case) if WORLD in case.rules.checks else (None, ())
    if case.minima and case.minima.stops:
        problem = None
    excusable = tuple(trip for trip in trips if may_be_excused(trip, case))
    return Answer(
        trips=tuple(trip for trip in trips if trip not in excusable),
        excusable_trips=excusable,
        borderline_trips=() if trips else _borderline_trips(case),
        self_check=_self_check(case),
        minima=None if problem else case.minima,
        problem=problem,
        leaving=leaving,
    )


def _fitness_of_the_map(case: Case) -> tuple[str | None, tuple[str, ...]]:
    """Return why the live map cannot show a state to be clear, and the links that leave it."""
    live, rules = case.situation.live, case.rules
    if live.grid is None:
        return live.doubt, ()
    lattice = live.robot_lattice or live.grid.lattice
    coverage = check_coverage(case.model, case.situation.joints, lattice, rules)
    problem = live.doubt
    if coverage.outside:
        problem = f"the grid does not reach {', '.join(coverage.outside)}"
    return rules.why_it_refuses(lattice.size) or problem, coverage.leaving


def _borderline_trips(case: Case) -> tuple[Trip, ...]:
    live = case.situation.live
    if (both := live.widened) is None:
        return ()
    # A carried object's exemptions depend on the live map's history, so they hold on no other map.
    now = case.situation
    unladen = Situation(
        now.joints, {LIVE: Map(both)}, (), now.extra_margin_m, exemptions=now.exemptions
    )
    widened = Case(case.model.unladen, case.rules, unladen)
    pairs = CHECKS[WORLD].measure(widened) if widened.trips_on_a_cell else []
    return tuple(replace(trip, map=BORDERLINE) for trip in pairs if trip.trips)


def _self_check(case: Case) -> SelfCheck | None:
    """Return the links' least gap or, if they pass, a carried object's stop against a link."""
    own = case.link_gaps.least if SELF in case.rules.checks else None
    if PAYLOAD_SELF in case.rules.checks and not (own and own.stops) and case.payload_gaps:
        carried = case.payload_gaps.least
        return carried if carried.stops else own
    return own
