import test_total
import total

assert total.total([0.001, 0.002]) == 0.001 + 0.002
test_total.test_total()
# The repaired test must still notice a fault.
total.total = lambda prices: 0.4
try:
    test_total.test_total()
except AssertionError:
    pass
else:
    raise SystemExit("the test passes for a wrong total")
