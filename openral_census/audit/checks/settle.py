"""`settle`: whether the scene comes to rest, and whether the kernel then says the same."""

from collections.abc import Iterator
from typing import Any

import mujoco

from openral_census.audit.result import blow_up, judged
from openral_census.audit.settings import AuditSettings, SettleLimits
from openral_census.audit.settling import Settling, settle
from openral_census.audit.subject import Subject
from openral_census.base.errors import InputError, NotApplicableError
from openral_census.census.assessment import assess_scene
from openral_census.records.audit import CheckResult, Finding, amount
from openral_census.records.conversion import record_of
from openral_census.sim.stepping import (
    DivergedError,
    Simulation,
    held_at_start,
    holding_notes,
    undo_creep,
)

_INTEGRATORS = {
    "Euler": mujoco.mjtIntegrator.mjINT_EULER,
    "implicitfast": mujoco.mjtIntegrator.mjINT_IMPLICITFAST,
    "RK4": mujoco.mjtIntegrator.mjINT_RK4,
}
_SOLREF_TIMES_S = (0.005, 0.02)
_NOSLIP_ITERATIONS = (0, 5)
_FIGURES = (
    "speed_m_s",
    "spin_rad_s",
    "drift_m",
    "penetration_m",
    "peak_penetration_m",
    "time_to_rest_s",
)


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    if not subject.model.nv:
        raise NotApplicableError("nothing in the scene can move")
    limits, simulation = settings.limits.settle, held_at_start(subject.world)
    settled = _settle_or_diverge(subject, simulation, limits)
    findings, notes, tables = list(settled.findings), holding_notes(subject.world), {}
    figures: dict[str, Any] = {**settled.figures, "verdict_changes": None}
    if settled.figures:
        try:
            tables["kernel"], changes = _compare_verdicts(subject, simulation)
            findings += changes
            unknown = [row["grid"] for row in tables["kernel"] if _lacks_a_verdict(row)]
            notes += [f"the {grid} grid gives no verdict to compare" for grid in unknown]
            figures["verdict_changes"] = True if changes else None if unknown else False
        except (InputError, NotApplicableError) as error:
            notes.append(f"the kernel's verdict is not compared: {error}")
    if not findings and subject.actuation.pinned_dofs.all():
        raise NotApplicableError(
            "all that can move is held rigid, since the MJCF lacks its controller"
        )
    if settings.vary:
        tables["vary"] = [_row("as authored", None, settled)] + [
            _row(setting, value, _settle_or_diverge(subject, varied, limits))
            for setting, value, varied in _variations(subject)
        ]
    return judged(findings, figures, notes, **tables)


def _settle_or_diverge(subject: Subject, simulation: Simulation, limits: SettleLimits) -> Settling:
    try:
        return settle(subject, simulation, limits)
    except DivergedError as error:
        return Settling([blow_up(error)], {})


def _compare_verdicts(
    subject: Subject, simulation: Simulation
) -> tuple[list[dict[str, Any]], list[Finding]]:
    if subject.setup is None:
        raise NotApplicableError("no manifest describes the robot")
    undo_creep(subject.world, simulation.data)
    mujoco.mj_fwdPosition(simulation.model, simulation.data)
    scenes = (subject.world.at(), subject.world.scene_of(simulation.data))
    records = [record_of(assess_scene(scene, subject.setup), subject.state) for scene in scenes]
    rows, findings = [], []
    for grid in ("ideal", "live"):
        before, after = (getattr(record, grid) for record in records)
        row: dict[str, Any] = {"grid": grid}
        for when, verdict in (("before", before), ("after", after)):
            row[f"stops_{when}"] = verdict and verdict.stops
            row[f"min_{when}_m"] = verdict and verdict.kernel_min_m
        rows.append(row)
        if before and after and before.stops != after.stops:
            link = (before if before.stops else after).dominant_link
            message = f"on the {grid} grid the kernel stops on {link} only "
            message += "at reset" if before.stops else "once the scene has settled"
            if before.kernel_min_m is not None:
                message += f" (its minimum at reset is {amount(before.kernel_min_m, 'm')})"
            advice = "save the settled state as the start state"
            figure = (after.kernel_min_m, records[1].margin_m, "m")
            findings.append(Finding("verdict_changes", message, *figure, (link,), advice))
    return rows, findings


def _lacks_a_verdict(row: dict[str, Any]) -> bool:
    return row["stops_before"] is None or row["stops_after"] is None


def _variations(subject: Subject) -> Iterator[tuple[str, float | str, Simulation]]:
    """Yield simulations that each differ from the scene in one setting, with its name and value."""
    options = subject.model.opt
    for factor in (0.5, 2.0):
        varied = held_at_start(subject.world)
        varied.model.opt.timestep *= factor
        yield "timestep", varied.model.opt.timestep, varied
    for time_s in _SOLREF_TIMES_S:
        varied = held_at_start(subject.world)
        model = varied.model
        model.geom_solref[:] = model.pair_solref[:] = model.opt.o_solref[:] = (time_s, 1.0)
        yield "solref", time_s, varied
    for name, integrator in _INTEGRATORS.items():
        if int(integrator) != int(options.integrator):
            varied = held_at_start(subject.world)
            varied.model.opt.integrator = integrator
            yield "integrator", name, varied
    for iterations in _NOSLIP_ITERATIONS:
        if iterations != options.noslip_iterations:
            varied = held_at_start(subject.world)
            varied.model.opt.noslip_iterations = iterations
            yield "noslip", iterations, varied


def _row(setting: str, value: float | str | None, settled: Settling) -> dict[str, Any]:
    figures = {name: settled.figures.get(name) for name in _FIGURES}
    ejected = sum(finding.kind == "ejected" for finding in settled.findings)
    outcome = {"settled": not settled.findings, "ejected": ejected if settled.figures else None}
    return {"setting": setting, "value": value, **outcome, **figures}
