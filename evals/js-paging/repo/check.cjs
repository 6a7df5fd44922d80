const assert = require("node:assert");
const { pageCount } = require("./paging.cjs");
assert.deepEqual([0, 1, 10, 11].map((items) => pageCount(items, 10)), [0, 1, 1, 2]);
