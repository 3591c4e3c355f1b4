"""Which of a model's cameras can stand for a depth camera."""

import mujoco

ORTHOGRAPHIC = "is orthographic, and a depth camera's rays start from one point; choose another"


def fields_of_view(model: mujoco.MjModel) -> list[float | None]:
    """Return each camera's angle of view [deg]; None if orthographic, when `fovy` is a length."""
    # Older versions of MuJoCo have another name for it.
    flags = model.cam_projection if hasattr(model, "cam_projection") else model.cam_orthographic
    pairs = zip(model.cam_fovy.tolist(), flags.tolist(), strict=True)
    return [None if is_orthographic else fovy_deg for fovy_deg, is_orthographic in pairs]
