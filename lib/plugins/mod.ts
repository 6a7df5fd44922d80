export { hookInterceptor } from "./hooks/hooks.ts";
export { McpServer } from "./mcp/server.ts";
