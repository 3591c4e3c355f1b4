"""Messages sorted by layout, so that nothing from one layout is taken for another."""

from collections.abc import Callable
from typing import Any

from std_msgs.msg import String

from openral_census.base.errors import CensusError, describe
from openral_census.ros import names, protocol
from openral_census.ros.graph import COMPLETE
from openral_census.ros.nodes.process import Interrupted, NodeProcess, latched
from openral_census.ros.protocol import Fault, Message, Reset, Stamp, Stamped, StatusReport

# Topics are not ordered among themselves, so a layout's messages can come before its reset.
_STAMPS_KEPT = 16
# Followers wait this many timeouts, so that the lead node, which names the late stage, ends first.
_FOLLOWER_PATIENCE = 2.0
# Another graph on the domain may take many layouts while this node is busy with one.
_QUEUE_DEPTH = 256


class Inbox:
    """The last few messages of each watched topic, by stamp."""

    def __init__(self, process: NodeProcess) -> None:
        self._process = process
        self._held: dict[str, dict[Stamp, Any]] = {}
        self.awaited: Stamp | None = None
        """The stamp of this run's current layout, whose messages another run's cannot evict."""

    def watch(self, kind: type, topic: str) -> None:
        """Subscribe to a topic. `kind` is a ROS message with a header, or a protocol message."""
        held = self._held[topic] = {}

        def keep(stamp: Stamp, message: object) -> None:
            if isinstance(message, Reset):
                if message.run_id != self._process.parameters["run_id"]:
                    return
                self.awaited = stamp
            held[stamp] = message
            if len(held) > _STAMPS_KEPT:
                del held[next(each for each in held if each != self.awaited)]

        def on_stamped(message: Any) -> None:
            keep((message.header.stamp.sec, message.header.stamp.nanosec), message)

        if issubclass(kind, Stamped):
            _subscribe_json(
                self._process, kind, topic, lambda message: keep(message.stamp, message)
            )
        else:
            self._process.node.create_subscription(kind, topic, on_stamped, latched(_QUEUE_DEPTH))

    def get(self, topic: str, stamp: Stamp | None) -> Any:
        return self._held[topic].get(stamp) if stamp else None


def follow_resets(
    process: NodeProcess, inputs: dict[str, type], answer: Callable[[Reset, dict[str, Any]], None]
) -> int:
    """Call `answer` whenever the current layout's `inputs` are all there, or one is renewed.

    A failure in `answer` is published as that layout's fault, and the node carries on.
    """
    inbox = Inbox(process)
    for topic, kind in {names.RESET: Reset, **inputs}.items():
        inbox.watch(kind, topic)
    process.advertise(String, names.FAULT)
    patience_s = process.parameters["timeout_s"] * _FOLLOWER_PATIENCE

    def current() -> list[Any]:
        return [inbox.get(topic, inbox.awaited) for topic in (names.RESET, *inputs)]

    seen = current()

    def changed() -> bool:
        return any(now is not before for now, before in zip(current(), seen, strict=True))

    try:
        while True:
            census_over = seen[0] is not None and seen[0].state is None
            if not process.spin_until(changed, patience_s) and not census_over:
                busy_with = f"; it was at {seen[0].state.label}" if seen[0] else ""
                resets = process.node.resolve_topic_name(names.RESET)
                raise CensusError(
                    f"no reset on {resets} from stop_record in {patience_s:g} s{busy_with}"
                )
            reset, *messages = seen = current()
            if reset is None or reset.state is None or any(item is None for item in messages):
                continue
            try:
                answer(reset, dict(zip(inputs, messages, strict=True)))
            except OSError:
                raise  # A full disk is no fault of the layout's, and the next would meet it too.
            except Exception as error:
                process.publish(names.FAULT, as_string(Fault(reset.stamp, describe(error))))
    except Interrupted:
        return COMPLETE


def _subscribe_json(
    process: NodeProcess, kind: type[Message], topic: str, receive: Callable[[Message], None]
) -> None:
    def on_text(text: String) -> None:
        try:
            message = protocol.decode(kind, text.data)
        except ValueError:
            process.log.warning(
                f"ignored a malformed message on {process.node.resolve_topic_name(topic)}"
            )
        else:
            receive(message)

    process.node.create_subscription(String, topic, on_text, latched(_QUEUE_DEPTH))


def as_string(message: Stamped | StatusReport) -> String:
    return String(data=protocol.encode(message))
