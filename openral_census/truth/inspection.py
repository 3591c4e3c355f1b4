"""What a scene's true geometry says that can change a verdict. It is quick: no gap is measured."""

from dataclasses import dataclass, replace

from openral_census.kernel.joints import why_unusable
from openral_census.kernel.trip import gravest_first
from openral_census.kernel.verdict import Truth
from openral_census.robot.model import Robot
from openral_census.scenes.binding import ANOTHER_ROBOT
from openral_census.scenes.scene import Scene
from openral_census.truth.contacts import Contacts, find_contacts
from openral_census.truth.fit import Fit, check_fit, why_another_robot


@dataclass(frozen=True)
class Inspection:
    truth: Truth
    fit: Fit
    contacts: Contacts | None
    """The robot's contacts, or None if it cannot be judged."""


def inspect_scene(scene: Scene, robot: Robot, cell_m: float) -> Inspection:
    """Check that the robot's model fits the scene, and find the robot's contacts."""
    fit = fit_of(scene, robot, cell_m)
    if fit.misfit:
        return Inspection(Truth(misfit=fit.misfit), fit, None)
    contacts = find_contacts(scene, robot)
    return Inspection(with_the_way(truth_of(scene, contacts), scene), fit, contacts)


def fit_of(scene: Scene, robot: Robot, cell_m: float) -> Fit:
    model = robot.model
    unusable = why_unusable(model, scene.joint_positions)
    fit = Fit(unusable) if unusable else check_fit(scene, model, cell_m)
    # The user chose a file's shapes, but expects `auto` to have found all of each scene's robot.
    if robot.is_auto and not fit.misfit and (difference := why_another_robot(scene, robot)):
        return Fit(f"{ANOTHER_ROBOT}: {difference}")
    return fit


def truth_of(scene: Scene, contacts: Contacts) -> Truth:
    unproved = (
        f"{part} may touch {scene.geom_name(geom)}, a field whose gap cannot be proved"
        for part, found in contacts.every
        for geom in found.unproved
    )
    return Truth(touches=contacts.touches, unproved=next(unproved, None))


def with_the_way(truth: Truth, scene: Scene) -> Truth:
    """Return the truth, with what the robot touched since the last step added."""
    return replace(truth, touches=gravest_first([*truth.touches, *scene.touched_on_the_way]))
