const assert = require("node:assert");
const { slug } = require("./slug.cjs");
assert.deepEqual([" Hello,  World! ", "a1", ""].map(slug), ["hello-world", "a1", ""]);
