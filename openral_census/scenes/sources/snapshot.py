"""A state's MuJoCo model, and a hash of everything that goes into it."""

import hashlib
import html
import os
import re
import stat
from contextlib import suppress
from functools import lru_cache
from itertools import product
from pathlib import Path

import mujoco

from openral_census.base.errors import InputError
from openral_census.base.files.array_file import UNNAMED
from openral_census.base.files.reading import read_bytes, read_text
from openral_census.scenes.sources.assets import relocated
from openral_census.scenes.sources.demos import demo_mjcf, demo_start
from openral_census.scenes.sources.kitchens.kitchen import kitchen_mjcf
from openral_census.scenes.sources.mending import (
    compile_mending,
    mark_as_geometry_only,
    without_unknown_parts,
)
from openral_census.scenes.sources.rows import Row, row_of
from openral_census.scenes.sources.state_vectors import FLATTENED
from openral_census.scenes.state import State

STAND_IN = "openral_census_scene.xml"
_UNREADABLE = b"unreadable"
# Matched as text: parsing 240 kitchens only to hash them would take longer than resuming.
_FILE_ATTRIBUTE = re.compile(rb"""file\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_INCLUDED_FILE = re.compile(rb"<(?:include|model)\b[^>]*?" + _FILE_ATTRIBUTE.pattern)
_FILE_OF_LOOKS = re.compile(rb"<(?:texture|skin)\b[^>]*?" + _FILE_ATTRIBUTE.pattern)
_FOLDER_ATTRIBUTE = re.compile(rb"""dir\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_HEAD_BYTES = 1 << 14
_ROOT_TAG = re.compile(rb"(?>[^<]+|<!--.*?-->|<\?.*?\?>)*+<(\w+)", re.DOTALL)
_OTHER_ROOT_TAGS = (b"mujocoinclude", b"testsuites", b"testsuite", b"package", b"launch")


def is_compiled(file: Path | None) -> bool:
    return file is not None and file.suffix.lower() == ".mjb"


def mjcf_of(state: State) -> str:
    """Return a state's MJCF text, with paths relative to `state.file`. An `.mjb` has none."""
    if state.file is None:
        return kitchen_mjcf(state.scene, state.layout)
    text = demo_mjcf(state.file, state.demo) if state.demo else read_text(state.file).lstrip()
    if not (state.demo or state.assets):
        return text
    try:
        return relocated(text, state.file.parent, state.assets)
    except InputError as error:
        raise InputError(f"{state.origin}: {error}") from error


def start_row(state: State) -> Row | None:
    """Return the start values from a states file or a demonstration, or None."""
    if state.rows:
        return row_of(state.rows, state.layout - 1)
    return demo_start(state.file, state.demo) if state.file and state.demo else None


def load_model(state: State) -> mujoco.MjModel:
    """Compile the state's MJCF, or read its `.mjb`."""
    if state.problem:
        raise InputError(f"{state.label}: {state.problem}")
    if state.file is None:
        return mujoco.MjModel.from_xml_string(mjcf_of(state))
    try:
        if is_compiled(state.file):
            read_bytes(state.file)  # MuJoCo would not say why it cannot open the file.
            return mujoco.MjModel.from_binary_path(str(state.file))
        return _compile(mjcf_of(state), str(state.file.with_name(STAND_IN)))
    except (ValueError, mujoco.FatalError) as error:
        cause = str(error).replace(STAND_IN, state.file.name)
        raise InputError(f"{state.file}: MuJoCo cannot load it: {cause}") from error


def _compile(text: str, stand_in: str) -> mujoco.MjModel:
    """Compile MJCF as if it were the file `stand_in`, so that relative assets resolve."""
    with suppress(ValueError):
        return mujoco.MjModel.from_xml_path(stand_in, {STAND_IN: text.encode()})
    try:
        spec = mujoco.MjSpec.from_file(stand_in, {STAND_IN: text.encode()})
    except ValueError as error:
        if (known := without_unknown_parts(text)) is None:
            raise
        spec = mujoco.MjSpec.from_file(stand_in, {STAND_IN: known.encode()})
        mark_as_geometry_only(spec, str(error))
    return compile_mending(spec)


def may_be_a_model(file: Path) -> bool:
    """Return False for MJCF that is only for including, and for a project's other XML files."""
    try:
        with file.open("rb") as stream:
            root = _ROOT_TAG.match(stream.read(_HEAD_BYTES))
    except OSError:
        return True
    return not (root and root[1] in _OTHER_ROOT_TAGS)


class ContentHasher:
    """Hashes states, reading a shared mesh again only if it has changed."""

    def __init__(self) -> None:
        self._assets: dict[str, tuple[tuple[int, ...], bytes]] = {}
        self._doubtful_digests = {_UNREADABLE}

    def sha256(self, state: State) -> str | None:
        """Return a hash of the state and every file that it refers to, or None if unreadable."""
        return self.fingerprint(state)[0]

    def fingerprint(self, state: State) -> tuple[str | None, bool]:
        """Return the state's hash, and whether it is sure to cover all that MuJoCo loads."""
        sha256, covers_all = self.of_model(state)
        try:
            row = start_row(state) if sha256 else None
        except InputError:
            return None, False
        if row is None:
            return sha256, covers_all
        # These two names mean what `qpos` does, and stored runs have them hashed as that.
        names = {UNNAMED: "qpos", FLATTENED: "qpos"}
        values = {names.get(name, name): array.tolist() for name, array in row.items()}
        return hashlib.sha256(repr((sha256, values)).encode()).hexdigest(), covers_all

    def of_model(self, state: State) -> tuple[str | None, bool]:
        """Return a hash of the model without its start values, and whether it covers every file."""
        if state.problem:
            return None, False
        if state.file is None:
            mjcf = kitchen_mjcf(state.scene, state.layout)
            return hashlib.sha256(mjcf.encode()).hexdigest(), True
        try:
            if is_compiled(state.file):
                return hashlib.sha256(read_bytes(state.file)).hexdigest(), True
            documents = _with_includes(state.file, state)
        except InputError:
            return None, False
        text = b"\0".join(documents.values())
        digest = hashlib.sha256(text)
        # Every place that MuJoCo might look, so that no asset can change unnoticed.
        asset_folders = ["", *_values(_FOLDER_ATTRIBUTE, text)]
        folders = tuple(
            dict.fromkeys(str(d.parent / sub) for d in documents for sub in asset_folders)
        )
        names = _values(_FILE_ATTRIBUTE, text)
        found_all = True
        strips_paths = b"strippath" in text
        for name in names:
            found = [*map(self._asset_digest, _places_of(name, folders, strips_paths))]
            digest.update(b"".join(found))
            is_missed = not any(found) and name not in _values(_FILE_OF_LOOKS, text)
            found_all &= not is_missed and self._doubtful_digests.isdisjoint(found)
        return digest.hexdigest(), found_all

    def _asset_digest(self, file: str) -> bytes:
        try:
            status = os.stat(file)
        except (OSError, ValueError):
            return b""
        version = (status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_size)
        known = self._assets.get(file)
        if known is None or known[0] != version:
            is_file = stat.S_ISREG(status.st_mode)
            digest = _digest_of(Path(file)) if is_file else b""
            # MuJoCo 3.3.1 goes on using a mesh that was changed within the same second.
            if known and known[1] != digest and known[0][0] // 10**9 == version[0] // 10**9:
                self._doubtful_digests.add(digest)
            self._assets[file] = version, digest
        return self._assets[file][1]


def _digest_of(file: Path) -> bytes:
    """Hash the bytes as MuJoCo reads them: a binary mesh may begin as a gzip file does."""
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return _UNREADABLE  # Not raised, so that only the states that use it fail.


@lru_cache(maxsize=4096)
def _places_of(name: str, folders: tuple[str, ...], strips_paths: bool) -> tuple[str, ...]:
    spellings = {name, name.rpartition("/")[2]} if strips_paths else {name}
    return tuple(os.path.join(*place) for place in product(folders, sorted(spellings)))


def included_files(state: State) -> list[Path]:
    """Return the files that a state's MJCF includes or attaches, at any depth."""
    if state.file is None or is_compiled(state.file):
        return []
    return [file for file in _with_includes(state.file, state) if file != state.file]


def _with_includes(file: Path, state: State) -> dict[Path, bytes]:
    """Return the text of the file and of all that it includes, by the path that reached each.

    Symlinks are not resolved, since assets lie beside the link and not beside its target.
    """
    documents: dict[Path, bytes] = {}
    pending = [file]
    seen = set()
    while pending:
        path = pending.pop()
        if (place := (path.parent.resolve(), path.name)) not in seen:
            seen.add(place)
            is_rewritten = path == file and (state.demo or state.assets)
            documents[path] = (mjcf_of(state) if is_rewritten else read_text(path)).encode()
            for name in _values(_INCLUDED_FILE, documents[path]):
                pending += [p for p in (file.parent / name, path.parent / name) if p.is_file()]
    return documents


@lru_cache(maxsize=8)
def _values(attribute: re.Pattern[bytes], text: bytes) -> tuple[str, ...]:
    found = (double or single for double, single in attribute.findall(text))
    return tuple(dict.fromkeys(html.unescape(value.decode()).replace("\\", "/") for value in found))
