"""`--package`, for the commands that read a URDF."""

from pathlib import Path
from typing import Annotated

import typer

from openral_census.base.errors import InputError

Packages = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=DIR", help="The folder of package://NAME. May repeat."),
]


def parse_packages(pairs: list[str] | None) -> dict[str, Path]:
    packages = {}
    for pair in pairs or ():
        name, _, folder = pair.partition("=")
        packages[name] = Path(folder).expanduser()
        if not (name and folder and packages[name].is_dir()):
            raise InputError(f"--package {pair!r}: expected NAME=DIR, where DIR is a folder")
    return packages
