"""Actuators that are at their force limits."""

from collections.abc import Iterator

import numpy as np

from openral_census.audit.drive import is_slide
from openral_census.audit.subject import Subject
from openral_census.records.audit import Finding
from openral_census.sim.stepping import Simulation

_AT_LIMIT = 0.999


def saturations(
    subject: Subject, simulation: Simulation, joint: int, advice: str
) -> Iterator[Finding]:
    """Yield a finding for each force limit that the joint or its actuators are at.

    `advice` has a `{}` for the name of the attribute that sets the limit.
    """
    model, data = simulation.model, simulation.data
    dof = model.jnt_dofadr[joint]
    loads = [
        (
            subject.actuator_name(a),
            data.actuator_force[a],
            model.actuator_forcerange[a],
            "forcerange",
        )
        for a in np.flatnonzero(subject.actuation.moves[:, dof]).tolist()
        if model.actuator_forcelimited[a]
    ]
    if model.jnt_actfrclimited[joint]:
        force, span = data.qfrc_actuator[dof], model.jnt_actfrcrange[joint]
        loads.append((subject.joint_name(joint), force, span, "actuatorfrcrange"))
    unit = "N" if is_slide(model, joint) else "N m"
    for name, force, span, attribute in loads:
        limit = abs(span[int(force > 0)])
        if abs(force) >= _AT_LIMIT * limit:
            message, figure = f"{name} is at its force limit", (abs(force), limit, unit)
            yield Finding("force_limit", message, *figure, (name,), advice.format(attribute))
