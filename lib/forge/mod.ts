export { forgeNumber } from "./address.ts";
export { type LinkOptions, linkToForge, maskingToken } from "./connect.ts";
export { checkedOutPull, reportOnPull } from "./verify_pull.ts";
