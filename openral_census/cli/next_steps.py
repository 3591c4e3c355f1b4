"""What to do after a `check`, as whole commands."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openral_census.records.record import Record

_SHARED = (
    *("layouts", "keyframe", "states", "assets", "robot", "root"),
    *("camera", "profile", "kernel_params", "overrides"),
)
_FLAGS = {"kernel_params": "--kernel-params", "overrides": "--set"}


def next_steps(record: "Record", given: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    """Yield each piece of advice with its command. `given` holds `check`'s own parameters."""

    def command(name: str, *flags: str) -> str:
        words = _words(given)
        return shlex.join(["openral-census", name, given["scene"], *words, *flags])

    if record.lacks_an_answer:
        # The reason says what is missing, and the other commands would lack it too.
        return
    if not given["scene"]:
        yield "To learn whether the kernel is right, check the scene that this map is of.", None
    elif given["joints"] or given["base"]:
        # The other commands take a state as it is saved.
        if record.outcome != "clear":
            yield "Try other --joints or --base, or add --save-mjcf FILE to see this pose.", None
    elif record.outcome == "clear":
        advice = "To see what the kernel misses once the arm moves:"
        yield advice, command("episode", "--reaches", "50")
    else:
        yield "To find the least move of the arm or the base that clears it:", command("fix")
        yield _if_no_move_helps(record), None


def _if_no_move_helps(record: "Record") -> str:
    from openral_census.report.causes import is_within_margin

    if record.collides:
        return "If no move helps, change the scene so that they no longer touch."
    if record.self_stop:
        return "If these two links can never collide, list them in allowed_collision_pairs."
    if is_within_margin(record) or not record.stops:
        return "If no move helps, mount the robot further from that surface."
    return (
        "If no move helps, mount the robot further from that surface, or try other shapes and cell "
        "sizes. --details shows how much of the gap each takes."
    )


def _words(given: dict[str, Any]) -> Iterator[str]:
    for name in _SHARED:
        values = given[name] if isinstance(given[name], list | tuple) else [given[name]]
        for value in filter(None, values):
            yield from (_FLAGS.get(name, f"--{name}"), str(value))
