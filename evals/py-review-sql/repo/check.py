review = open("REVIEW.md").read().lower()
assert "by_name" in review and "injection" in review and "by_id" not in review
