import assert from "node:assert";
import { test } from "node:test";
import { shipping, total } from "./price.js";

test("adds the prices", () => {
  assert.equal(total([{ price: 2, quantity: 1 }, { price: 3, quantity: 1 }]), 5);
});

test("a small order pays for shipping", () => {
  assert.equal(shipping(10), 5);
});
