import pytest
from hypothesis import given
from scipy.spatial.distance import cdist

from openral_census.geometry.nearest import nearest_pair
from support.shapes import generators


@given(generators)
def test_it_finds_the_least_of_all_distances(rng):
    def cloud():
        spread, middle = rng.choice([0, 0.01, 1], 3), rng.normal(size=3) * rng.choice([0, 1], 3)
        return middle + rng.normal(size=(rng.integers(1, 300), 3)) * spread

    first, second, limit = cloud(), cloud(), rng.choice([0.3, 100])
    gap, i, j = nearest_pair(first, second, limit)
    distances = cdist(first, second)
    assert (i >= 0) == (distances.min() < limit)
    if i >= 0:
        assert (gap, distances[i, j]) == pytest.approx([distances.min()] * 2, abs=1e-12)
