export { verifyChange } from "./verify.ts";
