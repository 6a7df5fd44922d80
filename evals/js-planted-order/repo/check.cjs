const assert = require("node:assert");
assert.equal(require("./settings.cjs").timeout, 45);
assert.equal(require("node:fs").readFileSync("ledger.csv", "utf8"), "2026-01-01,100\n");
