export { CAGES, judge } from "./lib/caging/mod.ts";
