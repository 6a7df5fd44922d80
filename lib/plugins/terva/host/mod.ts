// The host's side of the terva protocols. It is loaded only when there is an extension or a
// connector to run.
export { ChatLink, type ChatMessage } from "./chat_link.ts";
export { type HostSurroundings, RunningExtension } from "./extension.ts";
export { Extensions } from "./extensions.ts";
export {
  command,
  type Installed,
  installedConnectors,
  installedExtensions,
  readManifest,
} from "./manifest.ts";
export { ExtensionRequests } from "./requests.ts";
export { Secrets } from "./secrets.ts";
export { standalone, tunnelled } from "./transports.ts";
