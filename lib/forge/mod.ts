export { forgeNumber } from "./address.ts";
export {
  type ForgeLink,
  type LinkOptions,
  linkToForge,
  maskingToken,
  requireToken,
} from "./connect.ts";
export { addIssue, DEFAULT_LABEL } from "./issues.ts";
export { type PublishedTask, publishTask } from "./publish.ts";
export { reportOf } from "./report.ts";
export type { Happening } from "./sync/happening.ts";
export { syncOnce } from "./sync/sync.ts";
export { checkedOutPull, reportOnPull } from "./verify_pull.ts";
