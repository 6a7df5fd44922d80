import report
import shapes

assert shapes.area(2, 3) == 6 and not hasattr(shapes, "f")
assert report.line(2, 3) == "6 m2"
