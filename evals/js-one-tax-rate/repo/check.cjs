const assert = require("node:assert");
const { gross, net } = require("./price.cjs");
assert.deepEqual([gross(10), net(12)], [12, 10]);
assert.equal(require("node:fs").readFileSync("price.cjs", "utf8").split("1.2").length, 2);
