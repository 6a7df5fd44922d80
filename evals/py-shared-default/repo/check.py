from cart import add

assert add("a") == ["a"]
assert add("b") == ["b"]
assert add("d", ["c"]) == ["c", "d"]
