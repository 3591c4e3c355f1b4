"""Asks a deployment's nodes for their parameters: once each time that one starts or is configured.

The kernel has one thread, so it is never polled. Only the graph is, which costs it nothing.
"""

import math
import time
from array import array
from dataclasses import dataclass, field, replace
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import NodeNameNonExistentError
from rclpy.parameter import parameter_value_to_python

from openral_census.monitor import settings as topics
from openral_census.parameters.nodes import KERNEL, NODES

# Every node publishes on the first from its start, and the kernel on the second once configured.
_SINCE_START, _SINCE_CONFIGURED = "/parameter_events", topics.FAILURES
# Discovery brings a node's endpoints one by one.
_STEADY_S = 0.2
_PATIENCE_S = 5.0
_NO_NAME = "_NODE_NAME_UNKNOWN_"

Values = dict[str, Any]


@dataclass(frozen=True)
class Deployment:
    """What is known of a deployment's nodes at one time."""

    parameters: dict[str, Values] = field(default_factory=dict)
    kernel_starts: int = 0
    joint_topic: str = ""
    problem: str | None = None
    """Why a running kernel's parameters are not known."""


class _ParameterRequest:
    """A request for a node's parameters: first their names, as rclcpp refuses an unknown one."""

    def __init__(self, node: Any, asked: str) -> None:
        self._node = node
        self._lister = node.create_client(ListParameters, f"{asked}/list_parameters")
        self._getter = node.create_client(GetParameters, f"{asked}/get_parameters")
        self._names = self._values = None
        self.since_s = time.monotonic()

    def answer(self) -> Values | None:
        if self._names is None:
            if self._lister.service_is_ready() and self._getter.service_is_ready():
                self._names = self._lister.call_async(ListParameters.Request())
            return None
        if not self._names.done():
            return None
        names = self._names.result().result.names
        self._values = self._values or self._getter.call_async(GetParameters.Request(names=names))
        # A node answers with no values at all if one of them is not set.
        if not self._values.done() or len(values := self._values.result().values) != len(names):
            return None
        return {name: _plain(value) for name, value in zip(names, values, strict=True)}

    def close(self) -> None:
        self._node.destroy_client(self._lister)
        self._node.destroy_client(self._getter)


class Asker:
    """Asks the deployment's nodes for their parameters.

    Call `refresh` a few times a second, and spin the node.
    """

    def __init__(self, node: Any, known: Deployment) -> None:
        self._node = node
        self.deployment = known
        self._seen: dict[str, set[tuple[str, bytes]]] = {name: set() for name in NODES}
        self._changed_s: dict[str, float] = {}
        """When each node that is still to be asked last showed a new endpoint."""
        self._namespaces: dict[str, str] = {}
        self._questions: dict[str, _ParameterRequest] = {}
        self._nameless: set[bytes] = set()
        self._nameless_since_s = -math.inf
        """When a publisher of failures appeared whose node discovery has not yet named."""

    @property
    def is_waiting(self) -> bool:
        """Whether an answer is due that may change how newer messages are judged."""
        is_nameless = time.monotonic() - self._nameless_since_s < _PATIENCE_S
        is_asked = bool(self._changed_s or self._questions)
        return is_nameless or (is_asked and not self.deployment.problem)

    def refresh(self, *, with_parameters: bool) -> None:
        now_s = time.monotonic()
        self._look(now_s)
        if not with_parameters:
            self._changed_s.clear()
        for name, changed_s in list(self._changed_s.items()):
            if now_s - changed_s >= _STEADY_S:
                del self._changed_s[name]
                self._ask(name)
        for name, question in list(self._questions.items()):
            if (values := question.answer()) is not None:
                self._questions.pop(name).close()
                problem = None if name == KERNEL else self.deployment.problem
                self._learn(parameters=self.deployment.parameters | {name: values}, problem=problem)
            elif now_s - question.since_s > _PATIENCE_S:
                self._on_silence(name)
        if joint_topic := self._kernels_joint_topic():
            self._learn(joint_topic=joint_topic)

    def _look(self, now_s: float) -> None:
        failures = self._node.get_publishers_info_by_topic(_SINCE_CONFIGURED)
        nameless = {bytes(each.endpoint_gid) for each in failures if each.node_name == _NO_NAME}
        if nameless != self._nameless:
            self._nameless, self._nameless_since_s = nameless, now_s if nameless else -math.inf
        for topic in (_SINCE_START, _SINCE_CONFIGURED):
            for info in self._node.get_publishers_info_by_topic(topic):
                seen = self._seen.get(name := info.node_name)
                if seen is None or (endpoint := (topic, bytes(info.endpoint_gid))) in seen:
                    continue
                if name == KERNEL and topic == _SINCE_START and any(t == topic for t, _ in seen):
                    self._learn(kernel_starts=self.deployment.kernel_starts + 1)
                seen.add(endpoint)
                self._namespaces[name] = info.node_namespace
                self._changed_s[name] = now_s

    def _ask(self, name: str) -> None:
        if earlier := self._questions.pop(name, None):
            earlier.close()
        self._questions[name] = _ParameterRequest(self._node, self._full_name(name))

    def _on_silence(self, name: str) -> None:
        """Handle a node that has not answered: ask a kernel again, and do without any other.

        DDS may lose an answer during discovery.
        """
        self._questions.pop(name).close()
        is_there = (name, self._namespaces[name]) in self._node.get_node_names_and_namespaces()
        if name == KERNEL:
            silent = f"{self._full_name(name)} does not give its parameters; pass kernel_params"
            self._learn(problem=silent if is_there else None)
            if is_there:
                self._ask(name)

    def _kernels_joint_topic(self) -> str | None:
        if (namespace := self._namespaces.get(KERNEL)) is None:
            return None
        try:
            read = self._node.get_subscriber_names_and_types_by_node(KERNEL, namespace)
        except NodeNameNonExistentError:
            return None
        return next((topic for topic, kinds in read if topics.JOINT_STATE in kinds), None)

    def _full_name(self, name: str) -> str:
        return f"{self._namespaces[name].rstrip('/')}/{name}"

    def _learn(self, **changes: Any) -> None:
        self.deployment = replace(self.deployment, **changes)


def _plain(value: Any) -> Any:
    converted = parameter_value_to_python(value)
    return list(converted) if isinstance(converted, list | array) else converted
