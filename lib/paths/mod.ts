export { CACHES, CREDENTIALS, SERVICE_SOCKETS } from "./known.ts";
export { PathPolicy, type PolicySettings } from "./policy.ts";
export { isWithin, realPath } from "./real_path.ts";
