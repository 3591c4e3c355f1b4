"""The `tune` command."""

import json
import math
from itertools import pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openral_census.base.errors import InputError
from openral_census.base.tables import counted
from openral_census.cli import options
from openral_census.cli.terminal import complain_of_each, say, show_table
from openral_census.episodes.options import EpisodeOptions

if TYPE_CHECKING:
    from openral_census.runs.tuning import Tuning

_MOST_SETTINGS = 1000


def tune(
    scenes: Annotated[
        list[str],
        typer.Argument(
            metavar="SCENE...", help="Start states; see `run --help`.", show_default=False
        ),
    ],
    reaches: Annotated[int, typer.Option(metavar="N", help="Motions from each state.")] = 150,
    reach_seed: options.ReachSeed = None,
    tried: Annotated[
        list[str] | None,
        typer.Option(
            "--try",
            metavar="KEY=V,V...",
            help="Compare these values, in every combination, and do not search. A key is a "
            "profile's, or shapes.parts, shapes.hulls, camera.fov_deg, camera.position_m or "
            "camera.target_m. May repeat.",
        ),
    ] = None,
    false_stops: Annotated[
        float, typer.Option(metavar="SHARE", help="Of free motions, how many it may stop.")
    ] = 0.04,
    write: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Gets robot.yaml and profile.yaml.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --write replace those two files.")
    ] = False,
    layouts: options.Layouts = None,
    seeds: options.Seeds = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: Annotated[
        float, typer.Option(metavar="S", help="The longest wait for one state's reaches.")
    ] = 3600.0,
    keyframe: options.Keyframe = None,
    states: options.States = None,
    assets: options.Assets = None,
    camera: options.Camera = None,
    robot: options.RobotOrAuto = None,
    root: options.Root = None,
    profile: options.ProfileName = None,
    kernel_params: options.KernelParams = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Find settings that miss fewer collisions, and give their false stops beside their misses."""
    from openral_census.census.setup import load_setup
    from openral_census.comparisons import proposal
    from openral_census.comparisons.settings import Variants
    from openral_census.profile import parse_overrides
    from openral_census.runs import tuning
    from openral_census.runs.census import open_workers
    from openral_census.scenes.sources.catalogue import Selection

    seed = EpisodeOptions(reaches=reaches, reach_seed=reach_seed or 0).reach_seed
    if not 0 <= false_stops <= 1:
        raise InputError(f"--false-stops {false_stops:g}: expected a share from 0 to 1")
    named = _combinations(tried or [])
    selection = Selection(
        scenes, layouts, seeds, keyframe=keyframe, states_file=states, assets=assets or ()
    )
    setup = load_setup(
        robot,
        profile,
        camera,
        root=root,
        selection=selection,
        overrides=parse_overrides(overrides or ()),
        kernel_params=kernel_params,
    )
    complain_of_each(setup.choices)
    if write:
        proposal.require_writable(write, setup, overwrite=overwrite)
    with open_workers(jobs, scheduler, timeout) as workers:
        found = tuning.tune(
            Variants(setup, selection.states),
            named,
            workers,
            reaches=reaches,
            seed=seed,
            false_stops=false_stops,
        )
    if write:
        proposal.write_proposal(write, found.choice, overwrite=overwrite)
    written = [str(write / name) for name in (proposal.ROBOT, proposal.PROFILE) if write]
    steps = list(proposal.changes_to_openral(found.choice))
    if as_json:
        print(
            json.dumps(_as_plain(found) | {"openral": steps, "written": written}, allow_nan=False)
        )
    else:
        _show(found, steps, written, is_a_search=not named)


def _combinations(arguments: list[str]) -> list[dict[str, Any]]:
    from openral_census.base.files.yaml_file import parse_document

    values: dict[str, list[Any]] = {}
    for text in arguments:
        key, _, listed = (part.strip() for part in text.partition("="))
        if not (listed and (own := parse_document(f"[{listed}]".encode(), f"--try {key}"))):
            raise InputError(
                f"--try {text!r}: expected KEY=V,V..., as in map.resolution_m=0.01,0.02"
            )
        assert isinstance(own, list)
        values.setdefault(key, []).extend(own)
    if (count := math.prod(map(len, values.values()))) > _MOST_SETTINGS:
        raise InputError(f"--try: {count:,} combinations; the limit is {_MOST_SETTINGS:,}")
    return [dict(zip(values, each, strict=True)) for each in product(*values.values()) if values]


def _as_plain(found: "Tuning") -> dict[str, Any]:
    from openral_census.comparisons.settings import AS_GIVEN
    from openral_census.comparisons.tally import as_plain

    return {
        "settings": as_plain(found.compared),
        "choice": {"name": found.choice.name, "changes": found.choice.changes},
        "held_out": {
            "states": [state.label for state in found.held_out],
            "as_given": found.judged[AS_GIVEN].as_dict(),
            "choice": found.judged[found.choice.name].as_dict(),
        },
        "searched": [state.label for state in found.searched],
        "notes": found.notes,
    }


def _by_their_changes(names: list[str]) -> list[str]:
    """Name each of a search's steps by what it changes from the last."""
    changes = ([w for w in name.split() if w not in last.split()] for last, name in pairwise(names))
    return [names[0], *(f"{n}. {' '.join(words)}" for n, words in enumerate(changes, 1))]


def _show(found: "Tuning", steps: list[str], written: list[str], *, is_a_search: bool) -> None:
    from openral_census.comparisons.settings import AS_GIVEN
    from openral_census.comparisons.tally import NO_POLICY, comparison_table

    labels = [state.label for state in found.held_out]
    held_out = ", ".join(labels) if len(labels) <= 3 else counted(len(labels), "start state")
    say(
        f"Choice: {found.choice.name}"
        + ", since no setting that OpenRAL can take did better" * (not found.choice.changes)
    )
    say(f"On reaches that the choice was not made on ({held_out}):")
    for name, tally in found.judged.items():
        say(f"  {'as given, the kernel' if name == AS_GIVEN else 'the choice'} {tally.sentence}.")
    say("")
    say("The search's steps, on those reaches:" if is_a_search else "Each setting, on all states:")
    names = _by_their_changes(list(found.compared)) if is_a_search else found.compared
    table = comparison_table(dict(zip(names, found.compared.values(), strict=True)))
    show_table(table.columns, table.rows)
    for line in (*(f"Note: {note}." for note in found.notes), NO_POLICY):
        say(line)
    for line in [*["", "To deploy it:"] * bool(steps), *(f"- {step}" for step in steps)]:
        say(line)
    say(f"Wrote {' and '.join(written)}" if written else "--write DIR saves it as two files.")
