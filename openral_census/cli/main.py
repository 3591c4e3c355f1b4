"""The command line. Commands import the library when they run, which keeps `--help` quick."""

import io
import signal
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import Annotated

import typer

from openral_census import __version__
from openral_census.base.errors import CensusError, CensusWarning, describe
from openral_census.base.workers import collect_garbage_rarely
from openral_census.cli import (
    audit,
    check,
    episode,
    finished_runs,
    fit,
    fix,
    graph,
    init,
    pour,
    replay,
    run,
    snapshot,
    sweep,
    tune,
)
from openral_census.cli.options import NO_VERDICT
from openral_census.cli.terminal import OutlivingItsReader, complain

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    *(init.init, run.run, graph.graph, check.check, snapshot.snapshot, replay.replay),
    *(episode.episode, finished_runs.report, finished_runs.pin, finished_runs.diff),
    *(sweep.sweep, fix.fix, fit.fit, tune.tune, audit.audit, pour.pour),
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"openral-census {__version__}")
        raise typer.Exit


@app.callback()
def _top_level(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Find the start states that OpenRAL's safety kernel refuses, and why.

    Exit codes: 0 done or clear, 1 a stop, a contact or a failed gate, 2 bad input or no verdict.
    """


def main() -> None:
    collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with (
        redirect_stdout(OutlivingItsReader(sys.stdout)),
        redirect_stderr(OutlivingItsReader(sys.stderr)),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("always", CensusWarning)
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        _run()


def _is_from_ctrl_c(error: BaseException | None) -> bool:
    """Return whether Ctrl-C caused the error. MuJoCo's modules wrap it in `ImportError`s."""
    while isinstance(error, ImportError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def _run() -> None:
    try:
        app(prog_name="openral-census")
    except (CensusError, OSError) as error:
        complain(f"error: {describe(error)}")
        sys.exit(NO_VERDICT)
    except Exception as error:
        if _is_from_ctrl_c(error):
            sys.exit(128 + signal.SIGINT)
        # Python's own exit code would be 1, which callers read as a stop.
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(NO_VERDICT)
