"""Comparisons of a scene's cameras and control rate with a dataset's."""

from collections.abc import Iterator

import mujoco

from openral_census.audit.dataset.comparison import AspectComparison, mismatch
from openral_census.audit.dataset.lerobot import Dataset
from openral_census.audit.settings import DatasetSettings
from openral_census.records.audit import Finding
from openral_census.scenes.loading import look_up, names_of


def compare_cameras(
    model: mujoco.MjModel, dataset: Dataset, settings: DatasetSettings
) -> Iterator[AspectComparison]:
    """Yield the comparisons of the cameras' number, names and sizes. Extra cameras are no fault."""
    cameras, wanted = names_of(model, mujoco.mjtObj.mjOBJ_CAMERA, model.ncam), len(dataset.cameras)
    for theirs, ours in settings.cameras.items():
        look_up("dataset's camera", theirs, dict.fromkeys(dataset.cameras, 0))
        look_up("scene's camera", ours, cameras)
    finding = None
    if model.ncam < wanted:
        message, names = "the scene has too few cameras", tuple(dataset.cameras)
        finding = Finding("camera_count", message, model.ncam, wanted, "", names, "add the others")
    yield AspectComparison("cameras", str(wanted), str(model.ncam), finding)
    for name, size in dataset.cameras.items():
        own = settings.cameras.get(name, name)
        if own not in cameras:
            advice = f"add it, or pair it in dataset.cameras with one of: {', '.join(cameras)}"
            message = f"the scene has no camera named {name}"
            finding = mismatch("camera_name", message, (name,), advice if cameras else "add it")
            yield AspectComparison(f"camera {name}", name, None, finding)
            continue
        yield AspectComparison(f"camera {name}", name, own)
        yield _compare_size(name, own, size, model.cam_resolution[cameras[own]].tolist())


def _compare_size(
    name: str, own: str, size: tuple[int, int] | None, drawn: list[int]
) -> AspectComparison:
    aspect = f"shape of {name}"
    if size is None:
        return AspectComparison(aspect, None, None, untold="the dataset gives no width and height")
    theirs, ours = f"{size[0]}x{size[1]}", f"{drawn[0]}x{drawn[1]}"
    if drawn == [1, 1]:
        return AspectComparison(
            aspect, theirs, None, untold="the camera has no resolution in the MJCF"
        )
    message = f"{own} is {ours}, and the policy saw {theirs}"
    finding = mismatch("camera_shape", message, (own,), f'set resolution="{size[0]} {size[1]}"')
    return AspectComparison(aspect, theirs, ours, None if theirs == ours else finding)


def compare_rates(
    model: mujoco.MjModel, dataset: Dataset, settings: DatasetSettings
) -> Iterator[AspectComparison]:
    """Yield the comparisons of the dataset's rate with the timestep and with the control rate.

    An MJCF has no control rate, but its timestep rules some rates out.
    """
    wanted_hz, timestep = dataset.rate_hz, model.opt.timestep
    steps = max(1, round(1 / wanted_hz / timestep))

    def compare(aspect: str, rate_hz: float, message: str, advice: str) -> AspectComparison:
        finding = Finding(aspect.replace(" ", "_"), message, rate_hz, wanted_hz, "Hz", (), advice)
        is_near = abs(rate_hz / wanted_hz - 1) <= settings.rate_share
        return AspectComparison(
            aspect, f"{wanted_hz:g} Hz", f"{rate_hz:.4g} Hz", None if is_near else finding
        )

    message = "no whole number of timesteps makes a frame; the nearest rate"
    advice = f"set the timestep to {1 / wanted_hz / steps:.6g}, and take {steps} steps an action"
    yield compare("timestep", 1 / (steps * timestep), message, advice)
    if settings.control_hz is None:
        untold = "an MJCF has no control rate; give dataset.control_hz"
        yield AspectComparison("control rate", f"{wanted_hz:g} Hz", None, untold=untold)
    else:
        message = "the policy is run at another rate than it was trained at"
        yield compare("control rate", settings.control_hz, message, "run it at the dataset's")
