export { type Verified, verifyChange, type VerifyOptions } from "./verify.ts";
