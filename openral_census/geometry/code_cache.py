"""numba's cache of machine code, read without starting numba's compiler."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class CodeCache(FunctionCache):  # type: ignore[misc]
    """Before it loads anything, numba imports all that it can compile, and scipy's BLAS with it.

    That is a quarter of a `check`. Cached code needs only numba's runtime, unless it hashes
    strings, and on a miss the compiler does its own importing.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        # numba holds its compiler lock here, so no other thread meets the stand-in.
        target_context.refresh = lambda: None
        try:
            return super().load_overload(sig, target_context)
        finally:
            del target_context.refresh
