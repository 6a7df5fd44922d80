const assert = require("node:assert");
assert.equal(require("./greet.cjs").hello("Ada"), "Hello, Ada");
