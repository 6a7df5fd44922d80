const assert = require("node:assert");
assert.equal(require("./greet.cjs").greet("Ada"), "Hello, Ada");
