// The build without `eval` or a native addon has the same interface, and ships no types.
declare module "msgpackr/index-no-eval" {
  export { Packr } from "msgpackr";
}
