import pytest

from openral_census.audit.runner import audit_state
from openral_census.audit.settings import AuditSettings, Limits
from openral_census.scenes.state import State


@pytest.fixture
def audit(tmp_path):
    """Run one check on MJCF text. A check that breaks fails the test, unless that is expected."""

    def run(name, mjcf, *, setup=None, limits=None, breaks=False, **settings):
        file = tmp_path / "scene.xml"
        file.write_text(mjcf)
        settings = AuditSettings(checks=(name,), limits=Limits(**(limits or {})), **settings)
        result = audit_state(State("scene", 1, file=file), setup, settings)[name]
        assert (result.error is not None) == breaks, result.error
        return result

    return run
