"""What the two launch files share.

apt's `ros2` runs under the system's Python, which lacks our libraries. So nothing here imports the
package: its `plan_launch` executable checks the arguments and says what to start.
"""

import json
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import yaml
from launch import Action, Event, EventHandler, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    OpaqueFunction,
    TimerAction,
)
from launch.event_handlers import OnShutdown
from launch.events import Shutdown, TimerEvent, matches_action
from launch.events.process import ProcessExited, ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

PACKAGE = "openral_census"
CONFIG = Path(__file__).absolute().parents[1] / "config"
RESTART_DELAY_S = 1.0
# A monitor that keeps crashing this soon after it starts will not recover.
EARLY_CRASH_S = 60.0
MAX_EARLY_CRASHES = 5
# Time to finish compiling and to record the last stops, where launch would allow 5 s.
SIGKILL_TIMEOUT_S = 120
# The planner's lines that are shown as they come.
COMPILING = ("compiling ", "still compiling")

Arguments = dict[str, str]


class ListedArgument(DeclareLaunchArgument):
    """An argument only for `--show-args`.

    A real declaration would check or set a parent's value.
    """

    def execute(self, context: LaunchContext) -> None:
        return None


def describe(*, monitor: bool) -> LaunchDescription:
    arguments = list_arguments(monitor=monitor)
    names = [argument.name for argument in arguments]

    def start(context: LaunchContext) -> list[Action]:
        values = context.launch_configurations
        given = {name: values[name] for name in names if name in values}
        if monitor:
            given["mode"] = "monitor"
        return LaunchedGraph(context, restarts=monitor).start(context, given)

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def list_arguments(*, monitor: bool) -> list[ListedArgument]:
    described = yaml.safe_load((CONFIG / "descriptions.yaml").read_bytes())
    defaults = {}
    for section in yaml.safe_load((CONFIG / "nodes.yaml").read_bytes()).values():
        defaults |= section["ros__parameters"]
    left_out = described["not_launch_arguments"] + (described["census_only"] if monitor else [])
    arguments = []
    for name, description in (described["parameters"] | described["launch_only"]).items():
        if name in left_out:
            continue
        default = defaults.get(name, "")
        choices = described["choices"].get(name)
        if isinstance(default, bool):
            default = str(default).lower()
            choices = ["true", "false"]
        text = ",".join(default) if isinstance(default, list) else str(default)
        arguments.append(
            ListedArgument(name, default_value=text, description=description, choices=choices)
        )
    return arguments


class LaunchedGraph:
    """The graph's processes, which end together and never end any other process."""

    def __init__(self, context: LaunchContext, *, restarts: bool) -> None:
        self._restarts = restarts
        # Kept for restarts, when a parent's namespace, remappings and environment are gone.
        self._configurations = dict(context.launch_configurations)
        self._environment = dict(context.environment)
        self._scratch = tempfile.TemporaryDirectory(prefix=f"{PACKAGE}_")
        self._running: dict[Node, str] = {}
        self._is_ending = False
        self._failure: str | None = None
        self._early_crashes = 0

    def start(self, context: LaunchContext, arguments: Arguments) -> list[Action]:
        pushed = self._configurations.get("ros_namespace")
        namespace = prefix_namespace(pushed, arguments.pop("namespace", "") or None)
        self._namespace = make_namespace_absolute(namespace)
        try:
            self._plan = self._ask_for_plan(context, arguments)
        except Exception as error:  # Given an exception, launch would end the parent too.
            report_failure(context, str(error))
            return []
        for choice in self._plan["choices"]:
            get_logger(PACKAGE).info(choice)
        return self._nodes()

    def _ask_for_plan(self, context: LaunchContext, arguments: Arguments) -> dict:
        request = {
            "arguments": arguments,
            "namespace": self._namespace or "/",
            "scratch": self._scratch.name,
        }
        planner = ExecutableInPackage(executable="plan_launch", package=PACKAGE).perform(context)
        said = []
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([planner], text=True, **pipes) as process:
            # A planner that lacks its libraries ends before it reads.
            with suppress(BrokenPipeError), process.stdin:
                json.dump(request, process.stdin)
            for line in process.stderr:
                if line.startswith(COMPILING):
                    get_logger(PACKAGE).info(line.strip())
                else:
                    said.append(line)
        complaint = "".join(said).strip()
        if process.returncode:
            raise RuntimeError(complaint or f"plan_launch {how_ended(process.returncode)}")
        if complaint:
            get_logger(PACKAGE).warning(complaint)
        return json.loads(Path(self._scratch.name, "plan.json").read_bytes())

    def _nodes(self, *overrides: dict[str, bool]) -> list[Action]:
        self._started_s = time.monotonic()
        for executable in self._plan["executables"]:
            node = Node(
                package=PACKAGE,
                executable=executable,
                namespace=self._namespace,
                parameters=[Path(self._scratch.name, "parameters.yaml"), *overrides],
                env=self._environment | self._plan["environment"],
                output="screen",
                sigkill_timeout=str(SIGKILL_TIMEOUT_S),
                on_exit=self._on_exit,
            )
            self._running[node] = executable
        restore = OpaqueFunction(function=self._restore_configurations)
        return [GroupAction([restore, *self._running])]

    def _restore_configurations(self, context: LaunchContext) -> None:
        context.launch_configurations.clear()
        context.launch_configurations.update(self._configurations)

    def _on_exit(self, event: ProcessExited, context: LaunchContext) -> list[Action]:
        executable = self._running.pop(event.action)
        code = event.returncode
        if context.is_shutdown:
            return []
        if self._should_restart(code):
            get_logger(PACKAGE).warning(f"the monitor {how_ended(code)}; starting it again")
            return [TimerAction(period=RESTART_DELAY_S, actions=self._nodes({"overwrite": False}))]
        others = []
        if not self._is_ending:
            self._is_ending = True
            self._failure = self._explain(executable, code)
            others = list(self._running)
        if self._failure and not self._running:
            report_failure(context, self._failure)
        return [
            EmitEvent(event=ShutdownProcess(process_matcher=matches_action(node)))
            for node in others
        ]

    def _should_restart(self, code: int) -> bool:
        """Return whether to restart: after a crash, but not bad input or a request to end."""
        crashed = code == 1 or (code < 0 and -code not in (signal.SIGINT, signal.SIGTERM))
        if not (self._restarts and crashed) or self._plan["is_gate"]:
            return False
        is_early = time.monotonic() - self._started_s < EARLY_CRASH_S
        self._early_crashes = self._early_crashes + 1 if is_early else 0
        return self._early_crashes < MAX_EARLY_CRASHES

    def _explain(self, first_to_exit: str, code: int) -> str | None:
        """Return why the graph failed, or None if it did its job and found nothing to fail on."""
        outcomes = dict(self._plan["outcomes"])
        if first_to_exit == self._plan["executables"][-1] and code in outcomes:
            return outcomes[code]
        how = "gave up" if code == self._plan["gave_up"] else how_ended(code)
        return f"node {first_to_exit} {how}; {self._plan['what_is_kept']}"


def how_ended(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def report_failure(context: LaunchContext, message: str) -> None:
    """Say why, and make launch exit 1 if it has nothing else left to do."""
    get_logger(PACKAGE).error(message)
    is_outlived = False

    def note_others(context: LaunchContext) -> None:
        nonlocal is_outlived
        is_outlived = True

    def is_anothers_end(event: Event) -> bool:
        return isinstance(event, ProcessExited | TimerEvent)

    def on_shutdown(event: Shutdown, context: LaunchContext) -> None:
        if event.reason == "idle" and not is_outlived:
            # An exception is the only way to give `ros2 launch` a non-zero exit code.
            raise RuntimeError(f"{PACKAGE} failed")

    context.register_event_handler(
        EventHandler(matcher=is_anothers_end, entities=OpaqueFunction(function=note_others))
    )
    # Last, so that the exception skips none of a parent's handlers.
    context.register_event_handler(OnShutdown(on_shutdown=on_shutdown), append=True)
