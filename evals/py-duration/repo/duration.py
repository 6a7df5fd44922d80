def seconds(text):
    return int(text.removesuffix("s"))
