"""Array types, the compiler decorator, and 3-vectors for compiled loops.

Compiled loops hold vectors as tuples, which stay in registers; small arrays would be allocated.

Three habits keep the first run's compiling short. numba compiles a function again for each constant
that it is passed, so a large one is passed constants `as_variable`. Assigning an array to a slice
compiles numba's string formatting, which takes seconds. A loop compiles faster than `.max()`.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from openral_census.geometry.code_cache import caching_in, code_folder
from openral_census.geometry.compile_notice import CompileNotice

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Vector = tuple[float, float, float]
Coordinates = tuple[int, int, int]

Number = TypeVar("Number", int, float)
Whole = TypeVar("Whole", int, bool)
_Triple = tuple[Number, Number, Number]
Function = TypeVar("Function", bound=Callable[..., Any])

event.register("numba:compile", CompileNotice(code_folder()))


def compiled(function: Function, **options: object) -> Function:
    """Compile on first call and keep the machine code on disk.

    No fastmath: a cell's verdict can depend on the last bit.
    """
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "cache": True} | options
    if (folder := code_folder()) is None:
        return cast(Function, numba.njit(**options | {"cache": False})(function))
    with caching_in(folder):
        return cast(Function, numba.njit(**options)(function))


def compiled_uncounted(function: Function, **options: object) -> Function:
    """Compile without reference counting, for an inner loop that allocates no array.

    Counting references would take half of the loop's time.
    """
    can_skip_counts = hasattr(getattr(numba.core.options, "DefaultOptions", None), "_nrt")
    return compiled(function, **options, **({"_nrt": False} if can_skip_counts else {}))


def inner(function: Function, **options: object) -> Function:
    """Compile a function that only compiled code calls.

    A Python wrapper would double its compile time.
    """
    return compiled_uncounted(function, no_cpython_wrapper=True, **options)


def inlined(function: Function) -> Function:
    """Compile as `inner` does, and inline the function into its hot loop.

    A call copies every array's header, which costs more than the function's own work.
    """
    return inner(function, forceinline=True)


def _inner_uncached(function: Function) -> Function:
    """Compile a tiny function as `inner` does. Only its callers' code is kept.

    It is compiled for many types, and two processes that save different types of one function at
    the same moment can mix up numba's index.
    """
    return inner(function, cache=False)


def as_variable(constant: Whole) -> Whole:
    """Return a constant as numpy's scalar, which numba types as it does any variable."""
    return cast(Whole, np.array(constant)[()])


def for_these_types(function: Function, arguments: tuple[object, ...]) -> Function:
    """Return the function compiled for these arguments' types, to skip numba's dispatch.

    Dispatch costs microseconds a call.
    """
    if not numba.extending.is_jitted(function):
        return function
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))


def of_fixed_types(function: Function) -> Function:
    """Skip the dispatch of a compiled function whose arguments always have the same types."""
    entry: Callable[..., Any] | None = None

    def call(*arguments: object) -> Any:
        nonlocal entry
        entry = entry or for_these_types(function, arguments)
        return entry(*arguments)

    return cast(Function, call)


@_inner_uncached
def row(array: Floats, index: int) -> Vector:
    return array[index, 0], array[index, 1], array[index, 2]


@_inner_uncached
def put(array: Floats, index: int, value: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = value


@_inner_uncached
def vector(array: Floats) -> Vector:
    return array[0], array[1], array[2]


@_inner_uncached
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@_inner_uncached
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@_inner_uncached
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@_inner_uncached
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_inner_uncached
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_inner_uncached
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@_inner_uncached
def absolute(a: Vector) -> Vector:
    return abs(a[0]), abs(a[1]), abs(a[2])


@_inner_uncached
def lowest(a: _Triple[Number], b: _Triple[Number]) -> _Triple[Number]:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2])


@_inner_uncached
def highest(a: _Triple[Number], b: _Triple[Number]) -> _Triple[Number]:
    return max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])


@_inner_uncached
def column(matrix: Floats, index: int) -> Vector:
    return matrix[0, index], matrix[1, index], matrix[2, index]


@_inner_uncached
def rotate(matrix: Floats, a: Vector) -> Vector:
    return dot(row(matrix, 0), a), dot(row(matrix, 1), a), dot(row(matrix, 2), a)


@_inner_uncached
def rotate_back(matrix: Floats, a: Vector) -> Vector:
    along_xy = add(scale(row(matrix, 0), a[0]), scale(row(matrix, 1), a[1]))
    return add(along_xy, scale(row(matrix, 2), a[2]))


@compiled
def sort_into_buckets(buckets: Ints, count: int) -> tuple[Ints, Ints]:
    """Return a stable argsort of bucket numbers under `count`, and where each bucket starts."""
    starts = np.zeros(count + 2, np.int64)
    for bucket in buckets:
        starts[bucket + 2] += 1
    for bucket in range(count):
        starts[bucket + 2] += starts[bucket + 1]
    order = np.empty(len(buckets), np.int64)
    for index, bucket in enumerate(buckets):
        order[starts[bucket + 1]] = index
        starts[bucket + 1] += 1
    return order, starts[:-1]


def as_vector(array: Floats) -> Vector:
    """Convert a 3-vector to plain floats, for values that are stored or sent."""
    return float(array[0]), float(array[1]), float(array[2])
