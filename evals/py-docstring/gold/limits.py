def clamp(value, low, high):
    """The nearest number to value from low to high.

    >>> clamp(9, 0, 5)
    5
    """
    return max(low, min(value, high))
