"""Makes a recording's storage files readable after their recorder was killed.

Repairs are made in a copy. The recording itself is never written to.
"""

import re
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_STORAGE = re.compile(r"[^.].*\.(mcap|db3)(\.zstd)?")
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_SQLITE_JOURNALS = ("-wal", "-journal")
_KNOWN_ENCODINGS = "('ros2msg', 'ros2idl')"


def storage_files(folder: Path) -> list[Path]:
    """Return the storage files in the recorder's order, without any half-compressed copy."""
    files = [file for file in folder.iterdir() if _STORAGE.fullmatch(file.name)]
    plain = [
        file for file in files if not (file.suffix == ".zstd" and file.with_suffix("") in files)
    ]
    return sorted(
        plain, key=lambda file: [part.zfill(20) for part in re.split(r"(\d+)", file.name)]
    )


def is_cut_short(file: Path) -> bool:
    if file.suffix != ".mcap":
        return not file.stat().st_size
    with file.open("rb") as stream:
        stream.seek(max(len(_MCAP_MAGIC), file.stat().st_size - len(_MCAP_MAGIC)))
        return stream.read() != _MCAP_MAGIC


def needs_mending(file: Path) -> bool:
    if file.suffix != ".db3" or is_cut_short(file):
        return is_cut_short(file)
    if any(journal.stat().st_size for journal in _journals_of(file)):
        return True
    # A recorder that could not find a type's definition says so in a way that rosbags refuses.
    unknown = f"SELECT 1 FROM message_definitions WHERE encoding NOT IN {_KNOWN_ENCODINGS}"
    address = f"{file.resolve().as_uri()}?immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        return database.execute(unknown).fetchone() is not None
    return False


def readable(file: Path, scratch: Path) -> Path:
    """Return a link to the file, or a repaired copy, plainly named in a new `scratch` folder."""
    scratch.mkdir()
    if file.suffix == ".zstd":
        import zstandard

        with zstandard.open(file) as packed, (plain := scratch / file.stem).open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        return readable(plain, scratch / "unpacked")
    copy = scratch / f"storage{file.suffix}"
    if not needs_mending(file):
        copy.symlink_to(file.resolve())
    elif file.suffix == ".mcap":
        from openral_census.monitor.torn_mcap import copy_whole_messages

        copy_whole_messages(file, copy)
    else:
        _copy_database(file, copy)
    return copy


def _journals_of(file: Path) -> list[Path]:
    return [found for end in _SQLITE_JOURNALS if (found := Path(f"{file}{end}")).exists()]


def _copy_database(file: Path, copy: Path) -> None:
    """Copy a database with its journals, which SQLite applies, and drop unknown definitions."""
    for part in (file, *_journals_of(file)):
        shutil.copyfile(part, f"{copy}{part.name.removeprefix(file.name)}")
    with closing(sqlite3.connect(copy, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
        if database.execute("PRAGMA table_info(message_definitions)").fetchone():
            database.execute(
                f"DELETE FROM message_definitions WHERE encoding NOT IN {_KNOWN_ENCODINGS}"
            )
