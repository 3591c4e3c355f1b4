"""The checks against other robots' cells, which are the world's checks with no exemption."""

from dataclasses import replace
from functools import lru_cache

from openral_census.kernel.checks import world
from openral_census.kernel.checks.check import Case, Check
from openral_census.kernel.trip import Trip
from openral_census.robot.collision_model import CollisionModel

PEERS = "peers"
_PREFIX = "peer_"


@lru_cache(maxsize=8)
def _moving_part(model: CollisionModel) -> CollisionModel:
    return model.only(model.moving_links)


def _among_peers(case: Case) -> Case | None:
    """Return the case with the peers' map for its world, or None if there is nothing to check."""
    peers, robot = case.situation.maps.get(PEERS), _moving_part(case.model.unladen)
    if not (peers and robot.shapes):
        return None
    carried = [
        replace(each, support=None, place=None, residue=(), is_predicted=False)
        for each in case.situation.payloads
    ]
    rules = case.rules.model_copy(update={"checks": (world.LINKS.name, world.PAYLOADS.name)})
    return Case(robot.attach(carried), rules, replace(case.situation.on(peers), exemptions=()))


def _on_peers(name: str, check: Check) -> Check:
    def measure(case: Case) -> list[Trip]:
        trips = check.measure(among) if (among := _among_peers(case)) else []
        return [replace(t, check=name, other=_PREFIX + t.other, map=PEERS) for t in trips]

    def trips_on(case: Case, link: str, other: str) -> bool:
        among = _among_peers(case)
        return among is not None and check.trips_on(among, link, other.removeprefix(_PREFIX))

    def names(link: str, other: str, is_self: bool) -> bool:
        return other.startswith(_PREFIX) and check.names(link, other.removeprefix(_PREFIX), is_self)

    return Check(name=name, map=PEERS, measure=measure, trips_on=trips_on, names=names)


LINKS = _on_peers(PEERS, world.LINKS)
PAYLOADS = _on_peers("payload_peers", world.PAYLOADS)
