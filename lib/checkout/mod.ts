export { changesIn } from "./changes.ts";
export { type Checkout, confine, openCheckout } from "./checkout.ts";
export { CheckoutFiles, type Staged } from "./checkout_files.ts";
export { copyEntry } from "./copy.ts";
export { checkoutsFolder, IsolatedCheckout } from "./isolated_checkout.ts";
export { keepCopiesIn } from "./kept_copies.ts";
export { againstHead, discardChanges, mixedWithUsers, uncommitted } from "./uncommitted.ts";
export { copyWorkspace } from "./workspace_copy.ts";
