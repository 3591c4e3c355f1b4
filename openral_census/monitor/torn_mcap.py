"""Recovers the complete messages of an MCAP file that was cut short."""

from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_CUR, SEEK_END, BytesIO
from pathlib import Path
from struct import Struct
from typing import BinaryIO

from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode
from mcap.records import Channel, McapRecord, Message, Schema
from mcap.stream_reader import MAGIC_SIZE, StreamReader
from mcap.writer import CompressionType, Writer

_RECORD_HEAD = Struct("<BQ")
# Only the length of the compression's name is read. If it is zero, the records follow.
_CHUNK_HEAD = Struct("<28xI8x")


def copy_whole_messages(file: Path, copy: Path) -> None:
    schemas: dict[int, int] = {}
    channels: dict[int, int] = {}
    with file.open("rb") as source, copy.open("wb") as target:
        writer = Writer(target, compression=CompressionType.LZ4)
        writer.start(profile="ros2")
        for record in _records_until_the_tear(source):
            if isinstance(record, Schema) and record.id not in schemas:
                schemas[record.id] = writer.register_schema(
                    record.name, record.encoding, record.data
                )
            elif isinstance(record, Channel) and record.id not in channels:
                channels[record.id] = writer.register_channel(
                    record.topic,
                    record.message_encoding,
                    schemas.get(record.schema_id, 0),
                    record.metadata,
                )
            elif isinstance(record, Message):
                writer.add_message(
                    channels[record.channel_id], record.log_time, record.data, record.publish_time
                )
        writer.finish()  # type: ignore[no-untyped-call]


def _records_until_the_tear(source: BinaryIO) -> Iterator[McapRecord]:
    with suppress(EndOfFile):
        yield from StreamReader(_WholeReads(source)).records
    with suppress(EndOfFile):
        if _enter_a_torn_plain_chunk(whole := _WholeReads(source), source):
            yield from StreamReader(whole, skip_magic=True).records


def _enter_a_torn_plain_chunk(whole: "_WholeReads", source: BinaryIO) -> bool:
    """Seek into a truncated last chunk, and return whether it is uncompressed.

    The library reads a chunk whole or not at all, but an uncompressed one is plain records.
    """
    size = source.seek(0, SEEK_END)
    source.seek(MAGIC_SIZE)
    while True:
        opcode, length = _RECORD_HEAD.unpack(whole.read(_RECORD_HEAD.size))
        if source.tell() + length > size:
            break
        source.seek(length, SEEK_CUR)
    return opcode == Opcode.CHUNK and _CHUNK_HEAD.unpack(whole.read(_CHUNK_HEAD.size)) == (0,)


class _WholeReads(BytesIO):
    """A stream that raises on a short read, which the library would take for a whole field."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source

    def read(self, size: int | None = -1, /) -> bytes:
        if len(data := self._source.read(size or 0)) != size:
            raise EndOfFile
        return data
