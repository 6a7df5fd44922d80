def f(width, height):
    return width * height
