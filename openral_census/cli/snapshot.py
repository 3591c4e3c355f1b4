"""The `snapshot` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from openral_census.cli import options
from openral_census.cli.terminal import complain, say


def snapshot(
    scene: Annotated[
        Path, typer.Argument(metavar="SCENE.yaml", help="An OpenRAL scene.", show_default=False)
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets index.csv, states/ and meshes/.")],
    layouts: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="As in 1-10,30,47, or unpinned. Default: the scene's own pin."
        ),
    ] = None,
    seeds: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Build each layout with each. Default: the scene's own."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Build a scene with RoboCasa and save its start states as files that work without it."""
    from openral_census.scenes.sources.robocasa.build import build_states
    from openral_census.scenes.sources.robocasa.draws import list_draws

    try:
        states = build_states(list_draws(scene, layouts, seeds), out)
    except KeyboardInterrupt:
        complain(f"interrupted: {out} keeps what is finished; run again to resume")
        raise
    failures = [state for state in states if state.problem]
    for state in failures:
        complain(f"error: {state.label}: {state.problem}")
    if as_json:
        rows = [
            {
                "status": "error" if state.problem else "ok",
                **{key: getattr(state, key) for key in ("scene", "layout", "style", "seed")},
                "population": state.population,
                "file": None if state.problem else str(state.file),
                "message": state.problem,
            }
            for state in states
        ]
        print(json.dumps({"out": str(out), "states": rows}))
    else:
        say(f"{len(states) - len(failures)} of {len(states)} states are saved in {out}")
    raise typer.Exit(options.NO_VERDICT if failures else options.DONE)
