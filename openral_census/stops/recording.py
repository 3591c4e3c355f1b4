"""Makes the record of a stop or a start state, whether it was heard live, in a bag or in a log."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from openral_census.base.files.reading import read_bytes
from openral_census.census.setup import Setup
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.records.conversion import record_of
from openral_census.records.drawing import save_view
from openral_census.records.grid_file import parse_grid_file
from openral_census.records.logged import Adjudication, LogFacts, OpenralLabel
from openral_census.records.monitor_folder import view_name
from openral_census.records.record import Record
from openral_census.records.stop_record import StopRecord
from openral_census.scenes.state import State
from openral_census.stops.adjudication import adjudicate_in_scene
from openral_census.stops.events import EpisodeStart, Incident, Moment
from openral_census.stops.placing import PlacedStop, assess_in
from openral_census.stops.wording import detail_of

_NO_SCENE = "deployment"


def record_incident(
    incident: Incident, folder: Path, setup: Setup, state: State | None
) -> StopRecord:
    situation = _saved_situation(incident, folder)
    placed = assess_in(state, situation, incident.odom_from_base, setup, incident.said)
    return stop_record_of(
        incident,
        placed,
        state or "",
        folder,
        adjudication=adjudicate_in_scene(placed.assessment),
        describe=lambda record: detail_of(record, incident.comparison),
    )


def stop_record_of(
    incident: Incident,
    placed: PlacedStop,
    name: State | str,
    folder: Path,
    *,
    adjudication: Adjudication | None,
    describe: Callable[[StopRecord], str],
    log: LogFacts | None = None,
    openral: OpenralLabel | None = None,
) -> StopRecord:
    """Return a stop's record, and save its view in the folder."""
    status, assessment = incident.status, placed.assessment
    view = save_view(assessment, folder, view_name(incident.stop_seq, "stop"))
    measured = record_of(
        assessment, name, episode=status.episode, capture=incident.capture, view=view
    )
    record = StopRecord(
        **vars(measured),
        violation=incident.violation,
        source=incident.source,
        stop_seq=incident.stop_seq,
        time_s=status.time_s,
        before_first_action=status.before_first_action,
        warned=incident.warned,
        candidate_chunks_seen=incident.candidate_chunks_seen,
        kernel=incident.kernel,
        agrees=incident.agrees,
        frames_used=status.frames_used,
        map_age_s=status.map_age_s,
        least_m=status.least_m,
        self_observed_links=assessment.self_observed_links,
        assumptions=placed.assumptions,
        blame=incident.blame,
        step=incident.step,
        measured=incident.measured,
        cell_history=incident.cell_history,
        log=log,
        adjudication=adjudication,
        openral=openral,
        detail="",
    )
    # The sentence is written from the record itself, so that the two cannot disagree.
    return replace(record, detail=describe(record))


def record_start(start: EpisodeStart, folder: Path, setup: Setup, state: State | None) -> Record:
    placed = assess_in(
        state, _saved_situation(start, folder), start.odom_from_base, setup, start.said
    )
    warnings = (*placed.assessment.warnings, *start.warnings, *placed.assumptions)
    assessment = replace(placed.assessment, warnings=warnings)
    episode = start.status.episode
    view = save_view(assessment, folder, view_name(episode, "start"))
    return record_of(
        assessment, state or _NO_SCENE, episode=episode, capture=start.capture, view=view
    )


def _saved_situation(moment: Moment, folder: Path) -> Situation:
    """Read the moment from its saved file, so that `check` on that file gives the same result."""
    if moment.capture:
        file = folder / moment.capture
        return replace(parse_grid_file(read_bytes(file), str(file)), doubts=moment.doubts)
    joints = moment.joint_positions or {}
    doubts = moment.doubts if joints else tuple(filter(None, [moment.status.reason]))
    return Situation(
        joints,
        {LIVE: Map(None)},
        moment.payloads,
        moment.extra_margin_m,
        doubts,
        exemptions=moment.exemptions,
    )
