"""Contact settings that somebody gave a geom, and that another geom's priority sets aside."""

from dataclasses import dataclass

import mujoco
import numpy as np

SHARE_PRIORITY = "give both the same priority, or state what should apply in a <pair>"
# The condim from which each setting has an effect.
NEEDS_CONDIM = {"sliding": 3, "torsional": 4, "rolling": 6, "condim": 0}
_DEFAULTS = {
    "sliding": 1.0,
    "torsional": 0.005,
    "rolling": 0.0001,
    "condim": 3,
    "solref": 0.02,
    "solimp": 0.9,
}


@dataclass(frozen=True)
class Override:
    setting: str
    winner: int
    loser: int
    ruling: float
    own: float

    @property
    def label(self) -> str:
        is_friction = NEEDS_CONDIM.get(self.setting, 0) > 0
        return f"{self.setting} friction" if is_friction else self.setting


def rule_of(model: mujoco.MjModel, geoms: tuple[int, int]) -> str:
    """Return what decides the contact settings of two geoms: override, pair, priority or mixed."""
    if model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_OVERRIDE):
        return "override"
    if is_paired(model, geoms):
        return "pair"
    first, second = model.geom_priority[list(geoms)]
    return "mixed" if first == second else "priority"


def is_paired(model: mujoco.MjModel, geoms: tuple[int, int]) -> bool:
    return bool((np.isin(model.pair_geom1, geoms) & np.isin(model.pair_geom2, geoms)).any())


def overrides(model: mujoco.MjModel, geoms: tuple[int, int]) -> list[Override]:
    """Return the settings of one geom that the other's priority overrides, leaving out defaults."""
    if rule_of(model, geoms) != "priority":
        return []
    loser, winner = sorted(geoms, key=lambda geom: model.geom_priority[geom])
    own, ruling = _settings_of(model, loser), _settings_of(model, winner)
    condim = max(own["condim"], ruling["condim"])
    return [
        Override(name, winner, loser, ruling[name], own[name])
        for name, default in _DEFAULTS.items()
        if condim >= NEEDS_CONDIM.get(name, 0) and own[name] not in (default, ruling[name])
    ]


def _settings_of(model: mujoco.MjModel, geom: int) -> dict[str, float]:
    softness = (model.geom_solref[geom, 0], model.geom_solimp[geom, 0])
    values = (*model.geom_friction[geom], model.geom_condim[geom], *softness)
    return dict(zip(_DEFAULTS, values, strict=True))
