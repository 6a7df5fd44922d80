const assert = require("node:assert");
const lines = require("node:fs").readFileSync("README.md", "utf8").split("\n");
const flags = require("./flags.cjs");
assert.equal(Object.keys(flags).length, 3);
for (const [flag, value] of Object.entries(flags)) assert(lines.some((line) => line.includes(flag) && line.includes(value)), flag);
