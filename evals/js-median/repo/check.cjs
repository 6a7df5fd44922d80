const assert = require("node:assert");
const values = [10, 9, 100];
assert.equal(require("./stats.cjs").median(values), 10);
assert.deepEqual(values, [10, 9, 100]);
