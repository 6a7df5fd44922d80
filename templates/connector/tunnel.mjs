// The connector inside an extension: terra ext add DIR --tunnel
import { webChat } from "./chat.mjs";
import { Extension } from "./terra-sdk.mjs";

const extension = new Extension({ name: "__NAME__", version: "0.1.0", min_protocol: 5 });

await extension.connector(webChat(() => extension.config)).run();
