"""The user's cache folder: bounded in size, safe to delete, and checked on every read."""

import hashlib
import os
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from openral_census.base.errors import InputError

_DEFAULT_MEGABYTES = 1000
_SUFFIX = ".census-cache"
# Listing the folder costs more than a write, so trim only after writing this share of the limit.
_SHARE_BETWEEN_TRIMS = 0.01


class Cache:
    """A folder of checksummed entries. A failed read or write is a miss, never an error."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self.folder, self._limit_bytes = folder, limit_bytes
        self._bytes_until_trim = 0.0

    def get(self, key: str) -> bytes | None:
        file = self._file(key)
        with suppress(OSError):
            stored = file.read_bytes()
            checksum, content = stored[:32], stored[32:]
            if checksum == _checksum(key, content):
                self.keep(key)
                return content
            file.unlink()
        return None

    def keep(self, key: str) -> bool:
        """Mark an entry as just used, so that it is evicted last. Return whether it exists."""
        try:
            os.utime(f"{self.folder}/{key}{_SUFFIX}")
        except OSError:
            return False
        return True

    def put(self, key: str, content: bytes) -> None:
        """Store an entry. It is not synced to disk, since the checksum reveals a torn file."""
        partial = self._file(f"{key}.{os.getpid()}.{threading.get_ident()}")
        with suppress(OSError):
            try:
                self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                partial.write_bytes(_checksum(key, content) + content)
                partial.replace(self._file(key))
            finally:
                partial.unlink(missing_ok=True)
            self._bytes_until_trim -= len(content)
            if self._bytes_until_trim < 0:
                self._trim()

    def _trim(self) -> None:
        """Evict the least recently used entries. Other files in the folder are left alone."""
        self._bytes_until_trim = self._limit_bytes * _SHARE_BETWEEN_TRIMS
        entries = []
        for file in self.folder.glob(f"*{_SUFFIX}"):
            with suppress(OSError):
                entries.append(((status := file.stat()).st_mtime_ns, status.st_size, file))
        room = self._limit_bytes
        for _, size, file in sorted(entries, reverse=True):
            if (room := room - size) < 0:
                file.unlink(missing_ok=True)

    def _file(self, key: str) -> Path:
        return self.folder / f"{key}{_SUFFIX}"


def _checksum(key: str, content: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.digest()


_caches: dict[tuple[Path, int], Cache] = {}


def user_cache() -> Cache | None:
    """Return the user's cache, or None if it is turned off or there is no home folder."""
    megabytes = os.environ.get("CENSUS_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not megabytes.isdecimal():
        raise InputError(f"CENSUS_CACHE_MB={megabytes}: expected a whole number; 0 turns it off")
    folder = user_cache_path("openral_census")
    if not int(megabytes) or not folder.is_absolute():
        return None
    place = (folder, int(megabytes) * 10**6)
    return _caches.setdefault(place, Cache(*place))
