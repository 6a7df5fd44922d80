from shapes import f


def line(width, height):
    return f"{f(width, height)} m2"
