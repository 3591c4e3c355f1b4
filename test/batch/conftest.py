import numpy as np
import pytest

from support.octrees import write_tree


@pytest.fixture
def shelf(tmp_path):
    """A map with a shelf in front of the Panda."""
    cells = np.mgrid[16:30, -8:8, 20:21].reshape(3, -1).T
    return write_tree(tmp_path / "shelf.bt", cells)


@pytest.fixture
def poses():
    ready = [0, -0.8, 0, -2.2, 0, 1.5, 0.7]
    return np.random.default_rng(0).normal(ready, 0.4, (30, 7))
