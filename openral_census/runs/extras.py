"""What a run is asked for besides the census: trials, fixes, an audit or episodes."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from openral_census.audit.settings import AuditSettings, load_limits, pick_checks
from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.census.trials import TrialPlan
from openral_census.comparisons.settings import Setting
from openral_census.episodes.options import EpisodeOptions
from openral_census.records.repair import FixOptions
from openral_census.repair.options import wanted_clearance_m

_EPISODE_TIMEOUT_S = 3600.0


@dataclass(frozen=True)
class Extras:
    trials: TrialPlan | None = None
    fix: FixOptions | None = None
    audit: AuditSettings | None = None
    episode: EpisodeOptions | None = None
    alternatives: tuple[Sequence[str], Sequence[str]] | None = None
    """The profiles and the robots to try, as the user names them. Empty lists mean the defaults."""
    candidates: tuple[Setting, ...] = ()
    """The `alternatives`, once loaded."""

    @property
    def tries_every_episode(self) -> bool:
        """Whether the alternatives are tried on every episode, and not only on stopped ones."""
        return any(self.alternatives or ())

    @property
    def default_timeout_s(self) -> float:
        """The timeout for one state: many times what it needs, with room to compile."""
        if self.episode:
            return _EPISODE_TIMEOUT_S
        trials = self.trials.count if self.trials else 0
        return 300.0 * (1 + bool(self.fix) + 2 * bool(self.audit)) + 10.0 * trials

    def settings(self, setup: Setup) -> dict[str, Any]:
        """Return the extras' settings as `run.json` stores them."""
        plain = {}
        if trials := self.trials:
            varied = {"vary": list(trials.vary), **setup.profile.trials.model_dump()}
            plain["trials"] = asdict(trials) | varied
        if fix := self.fix:
            plain["fix"] = {"clearance_m": wanted_clearance_m(fix, setup), "target": fix.target}
        if audit := self.audit:
            limits = audit.limits.model_dump(mode="json", include=set(audit.checks))
            plain["audit"] = {"checks": list(audit.checks), "target": audit.target, **limits}
        if episode := self.episode:
            plain["episode"] = asdict(episode) | {
                "trajectory": bool(episode.trajectory),
                "carry": None if episode.carry is None else list(map(asdict, episode.carry)),
                "alternatives": [each.name for each in self.candidates],
                "tries_every_episode": self.tries_every_episode,
                "alternatives_sha256": _sha256_of(self.candidates),
            }
        return plain


def _sha256_of(candidates: Sequence[Setting]) -> str:
    setups = (each.variants.setup for each in candidates)
    used = [(setup.robot.sha256, setup.profile.as_dict()) for setup in setups]
    return hashlib.sha256(repr(used).encode()).hexdigest()


def plan_extras(
    trials: TrialPlan | None,
    *,
    fix: bool,
    audit: bool,
    clearance_m: float | None = None,
    target: str | None = None,
    only: str | None = None,
    settings: Path | None = None,
) -> Extras:
    """Return the extras for the user's arguments, refusing any that would have no effect."""
    for flag, given, used, needs in (
        ("--clearance", clearance_m, fix, "--fix"),
        ("--target", target, fix or audit, "--fix or --audit"),
        ("--only", only, audit, "--audit"),
        ("--settings", settings, audit, "--audit"),
    ):
        if given is not None and not used:
            raise InputError(f"{flag} needs {needs}")
    extras = Extras(trials, FixOptions(clearance_m=clearance_m, target=target) if fix else None)
    if not audit:
        return extras
    limits = load_limits(settings)
    return replace(
        extras, audit=AuditSettings(checks=pick_checks(only), limits=limits, target=target)
    )
