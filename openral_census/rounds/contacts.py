"""What Isaac Sim's PhysX contacts say about one pair of parties."""

from openral_census.openral.logs.isaac import Contact, IsaacTruth
from openral_census.records.logged import LoggedGap
from openral_census.robot.payload import PREFIX


def separation_between(truth: IsaacTruth, parties: tuple[str, str]) -> LoggedGap:
    """Return the pair's least separation, or the reason why the contacts do not give it."""
    first, second = parties
    if truth.robot_world_contacts is None:
        return _lacking("Isaac's snapshot has no list of contacts")
    if second.startswith("peer_voxel_"):
        return _lacking("Isaac's contacts do not say which body is the other robot")
    if not second.startswith(("voxel_", "place:", "force:")):
        if first.startswith(PREFIX):
            return _from_payload(truth, second, first.removeprefix(PREFIX))
        return _lacking(_of_two_links(truth.self_contact_points))
    if first.startswith(PREFIX):
        return _lacking("Isaac lists the robot's contacts, and not a payload's with the world")
    return separation_from_world(truth, first)


def separation_from_world(truth: IsaacTruth, link: str) -> LoggedGap:
    """Return a link's least separation from anything but a payload, which PhysX lists alike."""
    every, held = truth.robot_world_contacts or [], truth.attached_object_ids
    own = [c for c in every if c.link == link and not any(map(c.is_with, held))]
    unseen = [name for name in held if not any(contact.is_with(name) for contact in every)]
    if own and unseen:
        return _lacking(
            f"no prim has the name of the payload {unseen[0]}, "
            f"so {own[0].other_prim}, which {link} meets, may be that payload"
        )
    return _least(own, f"{link} with the world")


def _from_payload(truth: IsaacTruth, link: str, payload: str) -> LoggedGap:
    own = [c for c in truth.robot_world_contacts or () if c.link == link and c.is_with(payload)]
    return _least(own, f"{link} with a prim named {payload}")


def _least(contacts: list[Contact], pair: str) -> LoggedGap:
    if not contacts:
        return _lacking(f"PhysX lists no contact of {pair} in its last step, and gives no distance")
    known = [(c.min_separation_m, c.other_prim) for c in contacts if c.min_separation_m is not None]
    least = min(known, default=None)
    # A contact with no figure may be deeper than the others, which matters unless one penetrates.
    if least is None or (least[0] > 0 and len(known) < len(contacts)):
        return _lacking(f"a contact of {pair} has no separation")
    return LoggedGap(separation_m=least[0], body=least[1])


def _of_two_links(points: int | None) -> str:
    if points == 0:
        return "PhysX counts no contact between links in its last step, and gives no distance"
    return "Isaac counts the contacts between links, and does not say whose they are"


def _lacking(what: str) -> LoggedGap:
    return LoggedGap(doubts=(what,))
