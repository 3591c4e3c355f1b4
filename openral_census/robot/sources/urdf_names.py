"""Recognising a URDF, without the libraries that read one."""

import re
from pathlib import Path

from openral_census.base.files.reading import read_text

_ROBOT_AT_THE_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<robot[\s>]", re.DOTALL)


def is_urdf(file: str | Path) -> bool:
    """Return whether a file is a URDF, by its suffix or, for an `.xml` file, by its root tag."""
    path = Path(file)
    if path.suffix.lower() == ".xml" and path.is_file():
        return bool(_ROBOT_AT_THE_ROOT.match(read_text(path)))
    return path.suffix.lower() in (".urdf", ".xacro")
