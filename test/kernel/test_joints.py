"""Which positions beyond a joint's limits must be in another unit."""

import pytest

from openral_census.kernel.joints import in_another_unit


@pytest.mark.parametrize(
    ("position", "limits", "slides"),
    [
        (-0.2, (0, 0.8757), False),
        (6.0, (-1, 1), False),
        (0, (0.3, 0.4), True),
        (0.07, (0, 0.04), True),
    ],
)
def test_a_joint_may_be_out_of_range(position, limits, slides):
    assert in_another_unit("it", position, limits, slides=slides) is None


@pytest.mark.parametrize(
    ("position", "limits", "slides", "ending"),
    [
        (-45, (-1, 1), False, "rad; is it in degrees?"),
        (20, (0, 0.04), True, "m; is it in millimetres?"),
        (-1, (0, 0.04), True, "[0, 0.04] m"),
    ],
)
def test_a_value_in_another_unit_is_named(position, limits, slides, ending):
    assert in_another_unit("it", position, limits, slides=slides).endswith(ending)
