"""A report's account of its terms, its limits and its inputs."""

from collections.abc import Iterator

from openral_census.base.tables import Table
from openral_census.records.run_folder import Run
from openral_census.report.blocks import Block, Subheading, Terms

_TERMS = {
    "Kernel": "OpenRAL's safety check, mirrored here. It puts boxes or capsules round "
    "the links and tests them against each other, and then against a grid of occupied cells.",
    "Minimum": "The kernel's least gap between a link's shape and an occupied cell. For a box "
    "it is a lower bound when positive, not a distance. A state stops when one is at or under the "
    "margin.",
    "Verdict": (
        "stop if the kernel refuses the state, on either grid or against itself; "
        "contact if it passes but a checked link touches something; "
        "unknown if the data cannot say; else clear."
    ),
    "Ideal grid": "The cells that any solid surface enters, seen or not.",
    "Live map": "What the kernel really gets: a simulated depth frame, stored in an OctoMap "
    "octree, which the bridge copies to the kernel's grid.",
    "Sampled gap": "Between surface samples of the link and the solid world; an upper bound.",
    "Certified gap": "The distance between the convex shapes that MuJoCo collides.",
    "Budget": "The widest gap at which a shape's bulge and a cell's size still explain a stop. A "
    "stop is within_envelope up to it and UNEXPLAINED beyond. A state takes its gravest class.",
    "Height": "Of the nearest point on the world, as z in the scene's frame.",
}
_NOT_MEASURED = {
    "Unseen space": "It reads as free, so clear on the live map is the kernel's verdict and no "
    "proof of free space.",
    "Time": "Every state is at reset. In a deployment doors settle and the map gathers frames.",
    "The kernel's other checks": "An action's predicted steps and held objects.",
}
_OF_A_DEPLOYMENT = {
    "Live map": "The grid that the deployment published, or the one made from its depth data.",
    "Start state": "The grid and joints at an episode's first action or, with none, before it.",
}
_NOT_IN_A_DEPLOYMENT = {
    "Unseen space": _NOT_MEASURED["Unseen space"],
    "The true geometry": "There is no ideal grid. Gaps, classes and contacts need a scene.",
}
_NOT_IN_AN_EPISODE = {
    "Unseen space": _NOT_MEASURED["Unseen space"],
    "Between steps": "Only the recorded poses are checked, and no action's predicted steps.",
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
