"""Whether Fast DDS's shared memory has been deleted under this process.

Older versions of OpenRAL's `deploy` delete all of it as they start. Discovery goes on over UDP,
so a node that was already up sees every publisher and hears none.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

# A participant holds a lock file open for each port that it listens on.
_DELETED_LOCK = re.compile(r"/dev/shm/fast(rtps|dds)_port\d+_el \(deleted\)")


def was_deleted() -> bool:
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            if _DELETED_LOCK.fullmatch(os.readlink(descriptor)):
                return True
    return False
