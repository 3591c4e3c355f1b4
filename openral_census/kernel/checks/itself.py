"""The checks of links against links, and of carried objects against links."""

from openral_census.kernel.checks.check import Case, Check
from openral_census.kernel.rules import SELF
from openral_census.kernel.self_gaps import SelfGaps
from openral_census.kernel.trip import Trip
from openral_census.robot.payload import PREFIX

PAYLOAD_SELF = "payload_self"


def _deepest_pairs(check: str, gaps: SelfGaps | None) -> list[Trip]:
    """Return the deepest gap of each two links that trip, or else the least gap of all."""
    if gaps is None or gaps.least.pair is None:
        return []
    found: dict[frozenset[str], Trip] = {}
    for pair in sorted(gaps.tripping, key=gaps.gaps_m.__getitem__) or [int(gaps.gaps_m.argmin())]:
        link, other = gaps.links_of(pair)
        gap_m = float(gaps.gaps_m[pair])
        trip = Trip(check=check, link=link, other=other, gap_m=gap_m, threshold_m=gaps.margin_m)
        found.setdefault(frozenset((link, other)), trip)
    return list(found.values())


def _trips(gaps: SelfGaps | None, *links: str) -> bool:
    return gaps is not None and any(set(gaps.links_of(n)) == set(links) for n in gaps.tripping)


def _link_pairs(case: Case) -> list[Trip]:
    gaps = case.link_gaps
    pairs = _deepest_pairs(SELF, gaps)
    if case.rules.names == "first" and gaps.tripping:
        first = set(gaps.links_of(gaps.tripping[0]))
        pairs.sort(key=lambda pair: {pair.link, pair.other} != first)
    return pairs


LINKS = Check(
    name=SELF,
    map=None,
    measure=_link_pairs,
    trips_on=lambda case, *links: _trips(case.link_gaps, *links),
    names=lambda link, _, is_self: is_self and not link.startswith(PREFIX),
)
PAYLOADS = Check(
    name=PAYLOAD_SELF,
    map=None,
    measure=lambda case: _deepest_pairs(PAYLOAD_SELF, case.payload_gaps),
    trips_on=lambda case, *links: _trips(case.payload_gaps, *links),
    names=lambda link, _, is_self: is_self and link.startswith(PREFIX),
)
