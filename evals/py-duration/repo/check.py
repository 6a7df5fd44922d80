from duration import seconds

assert [seconds(text) for text in ["45s", "2m", "1h30m", "1h1m1s"]] == [45, 120, 5400, 3661]
