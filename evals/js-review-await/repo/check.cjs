const assert = require("node:assert");
const review = require("node:fs").readFileSync("REVIEW.md", "utf8");
assert(/save/.test(review) && /await/.test(review) && !/drop/.test(review));
