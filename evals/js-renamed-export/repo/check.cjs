const assert = require("node:assert");
const library = require("./greet.cjs");
assert.deepEqual(Object.keys(library), ["greet"]);
require("./greet.test.cjs");
// The repaired test must still notice a fault.
library.greet = () => "";
delete require.cache[require.resolve("./greet.test.cjs")];
assert.throws(() => require("./greet.test.cjs"));
