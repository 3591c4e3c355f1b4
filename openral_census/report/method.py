"""Builds the report's last section, which gives its terms, its limits and its inputs."""

from collections.abc import Iterator

from openral_census.base.tables import Table
from openral_census.records.run_folder import Run
from openral_census.report.blocks import Block, Subheading, Terms

_TERMS = {
    "Kernel": "OpenRAL's safety check, mirrored here. It puts boxes or capsules round "
    "the links and tests them against each other, and then against a grid of occupied cells.",
    "Minimum, or figure": "The kernel's least gap between a link's shape and an occupied cell. For "
    "a box, a positive minimum is a lower bound and not a distance. A state stops when a minimum "
    "is at or under the margin.",
    "Verdict": (
        "It is stop if the kernel refuses the state. It is contact if the kernel passes the state "
        "while any part of the robot touches something, and marginal if the kernel would refuse "
        "another, equally good map. It is unknown if the data cannot say, and otherwise clear."
    ),
    "Ideal grid": "The cells that any solid surface enters, seen or not.",
    "Live map": "What the kernel really gets: a simulated depth frame, stored in an OctoMap "
    "octree, which the bridge copies to the kernel's grid.",
    "Sampled gap": "The least gap between surface samples of a part and of the solid world. It is "
    "an upper bound.",
    "Certified gap": "The distance between the convex shapes that MuJoCo collides.",
    "Budget": "The widest true gap at which the size of a link's shape and of a cell still "
    "explain a stop.",
    "Class": "It is real_contact if the link touches something, and contact_unresolved within 1 "
    "mm. Otherwise a stop is within_envelope up to the budget and UNEXPLAINED beyond it, and a "
    "link that does not stop is genuinely_clear. A state takes the most serious class of its "
    "links.",
    "Height": "The z of the world's nearest point, in the scene's frame.",
}
_NOT_MEASURED = {
    "Unseen space": "It reads as free, so clear on the live map is the kernel's verdict and no "
    "proof of free space.",
    "Time": "Every state is at reset. In a deployment doors settle and the map gathers frames.",
    "The kernel's other checks": "A start state has no action and carries nothing, so predicted "
    "steps and held objects are not checked.",
}
_OF_A_DEPLOYMENT = {
    "Live map": "The grid that the deployment published, or the one made from its depth data.",
    "Start state": "The grid and joints at an episode's first action, or before it if no action "
    "came.",
}
_NOT_IN_A_DEPLOYMENT = {
    "Unseen space": _NOT_MEASURED["Unseen space"],
    "The true geometry": "There is no ideal grid. Gaps, classes and contacts need a scene.",
}
_NOT_IN_AN_EPISODE = {
    "Unseen space": _NOT_MEASURED["Unseen space"],
    "Between steps": "The kernel is mirrored only at the recorded poses, without an action's "
    "predicted steps.",
    "The ideal grid": "It decides no stop in an episode.",
}
_NO_TRIALS = {"Firmness": "Each verdict rests on one noise-free capture; --trials repeats it."}


def blocks(run: Run) -> Iterator[Block]:
    yield Terms(_TERMS | (_OF_A_DEPLOYMENT if run.watch else {}))
    yield Subheading("Not measured")
    of_a_census = _NOT_MEASURED | ({} if run.inputs.trials else _NO_TRIALS)
    if run.inputs.episode:
        of_a_census = _NOT_IN_AN_EPISODE
    yield Terms(_NOT_IN_A_DEPLOYMENT if run.watch else of_a_census)
    yield Subheading("Inputs")
    yield inputs_table(run)


def inputs_table(run: Run) -> Table:
    inputs = run.inputs
    rows = [("robot", inputs.robot), ("profile", inputs.profile)]
    groups = {**inputs.profile_settings, **inputs.extras, "versions": inputs.versions}
    for name, settings in groups.items():
        if settings:
            given = (f"{key} {value}" for key, value in settings.items() if value is not None)
            rows.append((name, ", ".join(given)))
    return Table(("input", "value"), rows)
