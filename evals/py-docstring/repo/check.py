import doctest

import limits

failed, tried = doctest.testmod(limits)
assert tried > 0 and failed == 0 and limits.clamp(9, 0, 5) == 5
