export { type Verified, verifyChange } from "./verify.ts";
