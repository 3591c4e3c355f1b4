"""The `init` command."""

from pathlib import Path
from typing import Annotated

import typer

from openral_census.base.errors import InputError
from openral_census.base.files.writing import refuse_to_replace, sole_writer, write_atomically
from openral_census.cli import options
from openral_census.cli.packages import Packages, parse_packages
from openral_census.cli.terminal import complain_of_each, say


def init(
    scene: Annotated[
        str,
        typer.Argument(
            metavar="SCENE|URDF",
            help="One start state, a URDF or a xacro file.",
            show_default=False,
        ),
    ],
    root: Annotated[
        str | None,
        typer.Option(metavar="BODY", help="The robot's base. Default: found by its actuators."),
    ] = None,
    write: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the manifest. Default: print it.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --write replace a file.")
    ] = False,
    layouts: options.Layouts = None,
    keyframe: options.Keyframe = None,
    states: options.States = None,
    assets: options.Assets = None,
    camera: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The depth camera. Default: one that sees the arm."),
    ] = None,
    package: Packages = None,
    arg: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="An argument of a xacro file. May repeat."),
    ] = None,
) -> None:
    """Derive an OpenRAL manifest from a robot's model, and say what was chosen."""
    from openral_census.robot.sources.urdf_names import is_urdf
    from openral_census.scenes.sources.catalogue import Selection
    from openral_census.shapes.deriving.manifest import derive_from_state, derive_from_urdf

    if write:
        if write.suffix.lower() not in (".yaml", ".yml") or write.is_dir():
            raise InputError(f"{write}: name a .yaml file for the manifest")
        if write.exists() and Path(scene).exists() and write.samefile(scene):
            raise InputError(f"{write}: is the scene itself; choose another name")
        refuse_to_replace(write, overwrite=overwrite)
    if not is_urdf(scene):
        if package or arg:
            raise InputError("--package and --arg are for a URDF or a xacro file, not a SCENE")
        state = Selection(
            [scene], layouts, keyframe=keyframe, states_file=states, assets=assets or ()
        ).one
        derived = derive_from_state(state, root=root, camera=camera)
    elif layouts or keyframe or states or assets or camera:
        raise InputError(
            "--layouts, --keyframe, --states, --assets and --camera are for a SCENE, not a URDF"
        )
    else:
        packages = parse_packages(package)
        arguments = _parse_arguments(arg or [])
        derived = derive_from_urdf(Path(scene), root=root, packages=packages, arguments=arguments)

    if write:
        with sole_writer(write, overwrite=overwrite):
            write_atomically(write, derived.text.encode())
        for line in (*derived.choices, f"Wrote {write}"):
            say(line)
    else:
        print(derived.text, end="")
        complain_of_each(derived.choices)


def _parse_arguments(pairs: list[str]) -> dict[str, str]:
    """Parse `--arg` values, as `NAME=VALUE` or xacro's own `NAME:=VALUE`."""
    arguments = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise InputError(f"--arg {pair!r}: expected NAME=VALUE")
        arguments[name.removesuffix(":")] = value
    return arguments
