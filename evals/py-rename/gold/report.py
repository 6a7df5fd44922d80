from shapes import area


def line(width, height):
    return f"{area(width, height)} m2"
