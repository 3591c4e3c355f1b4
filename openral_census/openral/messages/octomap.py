"""`octomap_msgs/Octomap`, binary or full."""

from typing import Any

from openral_census.mapping.leaves import Leaves
from openral_census.mapping.octree_file import parse_octree_body
from openral_census.openral.messages.fields import raw_bytes


def decode_octomap(message: Any, occupied_above: float) -> Leaves:
    body = raw_bytes(message.data).tobytes()
    tree_format = (bool(message.binary), message.id)
    return parse_octree_body(body, *tree_format, float(message.resolution), "data", occupied_above)[
        0
    ]
