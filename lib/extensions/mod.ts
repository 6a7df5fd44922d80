export { hookInterceptor } from "./hooks.ts";
export { McpServer } from "./mcp.ts";
