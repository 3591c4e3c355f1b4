import pytest

from support.logs import replayed, write_run
from support.rig import manifest, write_yaml


@pytest.fixture
def robot(tmp_path):
    return write_yaml(tmp_path / "rig.yaml", manifest())


@pytest.fixture
def replay(tmp_path, robot):
    """The records of these lines, as the log of the run in `round/rig`."""

    def records(*lines, monitor=(), scenes=()):
        folder = write_run(tmp_path / "round/rig", *lines, monitor=monitor)
        return replayed(folder.parent, tmp_path / "out", robot, scenes)

    return records
