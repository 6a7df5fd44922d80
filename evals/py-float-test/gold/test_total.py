import math

import total


def test_total():
    assert math.isclose(total.total([0.1, 0.2]), 0.3)
