export { type Checkout, createSandbox, openCheckout } from "./checkout.ts";
export { copyWorkspace } from "./copy.ts";
export { checkoutsFolder, IsolatedCheckout } from "./isolated_checkout.ts";
export {
  againstHead,
  commitAsUser,
  discardChanges,
  mixedWithUsers,
  uncommitted,
} from "./uncommitted.ts";
export { commitOfWorkingTree } from "./working_tree.ts";
