def add(item, cart=None):
    return [*(cart or []), item]
