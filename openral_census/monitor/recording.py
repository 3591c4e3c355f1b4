"""A rosbag2 or ROS 1 recording as topics and messages, with no ROS installed."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from heapq import merge
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from openral_census.base.errors import InputError, describe
from openral_census.base.files.yaml_file import read_document
from openral_census.monitor import recovery
from openral_census.monitor.settings import OCTOMAP

_METADATA = "metadata.yaml"
_MAX_SPARE_BYTES = 64
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_IDL_SEPARATOR = "=" * 80 + "\nIDL: "
_OCTOMAP_FIELDS = "std_msgs/Header header\nbool binary\nstring id\nfloat64 resolution\nint8[] data"


class Recording:
    """An open recording, from `open_recording`."""

    def __init__(self, bag: Path, readers: list[Any], warnings: list[str]) -> None:
        self._bag = bag
        self._readers = readers
        self.warnings = warnings
        connections = [connection for reader in readers for connection in reader.connections]
        self.recorded_topics = {connection.topic for connection in connections}
        self.kinds = {each.topic: each.msgtype for each in connections if each.msgcount}
        """The message type of each topic that has messages."""
        if not self.kinds:
            raise InputError(f"{bag}: cannot be read as a rosbag2: it holds no whole message")
        self.start_ns = min(reader.start_time for reader in readers)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Callable[[], Any], int]]:
        """Yield each message's topic, a function that reads it, and when it was recorded [ns]."""
        with _reading(self._bag):
            chosen = [
                (reader, [each for each in reader.connections if each.topic in topics])
                for reader in self._readers
            ]
            streams = [
                reader.messages(connections) for reader, connections in chosen if connections
            ]
            for connection, time_ns, raw in merge(*streams, key=lambda entry: entry[1]):
                yield connection.topic, partial(self._read, connection, raw), time_ns

    def first_of(self, topic: str) -> Any:
        _, read, _ = next(self.messages([topic]))
        return read()

    def _read(self, connection: Any, raw: bytes) -> Any:
        kind = connection.msgtype
        with _reading(self._bag):
            store = _typestore(connection.msgdef, kind)
            if kind not in store.types:
                raise InputError(
                    f"{self._bag}: {connection.topic}: the bag holds no definition of {kind}"
                )
            if self._bag.suffix == ".bag":
                return store.deserialize_ros1(raw, kind)
            # Only the metadata says that each message is compressed, and it may be missing.
            if raw[: len(_ZSTD_MAGIC)] == _ZSTD_MAGIC:
                import zstandard

                raw = zstandard.decompress(raw)
            # rclpy can serialise a few bytes too many, which `store.deserialize_cdr` would refuse.
            definition = store.get_msgdef(kind)
            body = memoryview(raw)[4:]
            is_little_endian = raw[1]
            read = (
                definition.deserialize_cdr_le if is_little_endian else definition.deserialize_cdr_be
            )
            message, end = read(body, 0, definition.cls, store)
            if len(body) - end > _MAX_SPARE_BYTES:
                raise ValueError(f"a message on {connection.topic} is longer than a {kind}")
            return message


@contextmanager
def open_recording(bag: Path) -> Iterator[Recording]:
    if not bag.exists():
        raise InputError(f"{bag}: no such file or folder")
    bag = bag.parent if bag.name == _METADATA else bag
    with ExitStack() as stack:
        with _reading(bag):
            files = recovery.storage_files(bag) if bag.is_dir() else [bag]
            has_metadata = _is_described(bag / _METADATA, files)
            if bag.is_file() and bag.suffix == ".bag":
                readers: list[Any] = [rosbag1.Reader(bag)]
            elif has_metadata and not any(map(recovery.needs_mending, files)):
                readers = [rosbag2.Reader(bag)]
            else:
                scratch = Path(stack.enter_context(TemporaryDirectory(prefix="openral_census_")))
                written = [file for file in files if file.stat().st_size]
                copies = [recovery.readable(f, scratch / str(n)) for n, f in enumerate(written)]
                readers = [rosbag2.Reader(copy) for copy in copies]
            warnings = [
                f"{file}: was not closed by its recorder; what was not yet written is missing"
                for file in filter(recovery.is_cut_short, files)
            ]
            opened = [stack.enter_context(reader) for reader in readers]
        yield Recording(bag, opened, warnings)


def _is_described(metadata: Path, files: list[Path]) -> bool:
    """Return whether the metadata lists every file. A killed recorder's lacks the last one."""
    if not (metadata.is_file() and (content := read_document(metadata))):
        return False
    listed = cast(Any, content)["rosbag2_bagfile_information"]["relative_file_paths"]
    return {file.name for file in files} <= {Path(name).name for name in listed}


@contextmanager
def _reading(bag: Path) -> Iterator[None]:
    """Turn errors into InputError, since rosbags passes on those of sqlite, zstd and struct."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:  # Only a bag that needs mending needs the library.
        raise InputError(f"{bag}: was left unfinished; to read it: pip install mcap") from error
    except Exception as error:
        raise InputError(f"{bag}: cannot be read as a rosbag2: {describe(error)}") from error


@cache
def _typestore(definition: MessageDefinition, kind: str) -> Typestore:
    """Return a store for one type, so that unneeded definitions, as of services, are not parsed."""
    if definition.format == MessageDefinitionFormat.NONE or not definition.data:
        return _standard_types()
    store = get_typestore(Stores.EMPTY)
    if definition.format == MessageDefinitionFormat.MSG:
        store.register(get_types_from_msg(definition.data, kind))
        return store
    _, *named = definition.data.split(_IDL_SEPARATOR)
    for text in [part.partition("\n")[2] for part in named] or [definition.data]:
        store.register(get_types_from_idl(text))
    return store


@cache
def _standard_types() -> Typestore:
    """Return the standard message types, for bags from before Iron, which hold no definitions."""
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(_OCTOMAP_FIELDS, OCTOMAP))
    return store
