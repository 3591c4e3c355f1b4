"""What a scene's true geometry says that can change a verdict. It is quick: no gap is measured."""

from dataclasses import dataclass

from openral_census.kernel.checks.joints import why_unusable
from openral_census.kernel.verdict import Findings
from openral_census.robot.collision_model import CollisionModel
from openral_census.scenes.binding import ANOTHER_ROBOT
from openral_census.scenes.scene import Scene
from openral_census.truth.contacts import Contacts, find_contacts
from openral_census.truth.fit import Fit, check_fit, why_another_robot


@dataclass(frozen=True)
class Inspection:
    findings: Findings
    fit: Fit
    contacts: Contacts | None
    """The robot's contacts, or None if it cannot be judged."""


def inspect_scene(
    scene: Scene, model: CollisionModel, cell_m: float, *, must_contain: bool
) -> Inspection:
    """Check the model's fit and find its contacts.

    `must_contain` is for a model that was derived from a scene, and must hold all of its robot.
    """
    unusable = why_unusable(model, scene.joint_positions)
    fit = Fit(unusable) if unusable else check_fit(scene, model, cell_m)
    if must_contain and not fit.misfit and (difference := why_another_robot(scene, model)):
        fit = Fit(f"{ANOTHER_ROBOT}: {difference}")
    if fit.misfit:
        return Inspection(Findings(misfit=fit.misfit), fit, None)
    contacts = find_contacts(scene, model)
    return Inspection(contact_findings(scene, contacts), fit, contacts)


def contact_findings(scene: Scene, contacts: Contacts) -> Findings:
    unproved = (
        f"{link} may touch {scene.geom_name(geom)}, a field whose gap cannot be proved"
        for link, found in contacts.every
        for geom in found.unproved
    )
    return Findings(None, contacts.touches, next(unproved, None))
