export { CACHES, SERVICE_SOCKETS } from "./known.ts";
export { PathPolicy } from "./policy.ts";
export { isWithin, realPath } from "./real_path.ts";
