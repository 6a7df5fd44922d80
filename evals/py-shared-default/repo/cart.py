def add(item, cart=[]):
    cart.append(item)
    return cart
