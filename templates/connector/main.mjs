// The connector as a program of its own: terra ext add DIR
import { randomUUID } from "node:crypto";
import { webChat } from "./chat.mjs";
// The same as "terra-agent/sdk", in one file.
import { runConnector, SealedState } from "./terra-sdk.mjs";

const state = new SealedState("__NAME__", ["/token"]);

await runConnector({
  ...webChat(() => state.load()),
  state,
  async setup() {
    const settings = { port: Number(process.env.PORT ?? 7318), token: randomUUID() };
    await state.save(settings);
    console.log(`The token is ${settings.token}. It is stored sealed, and not shown again.`);
    console.log("Next: terra connect __NAME__");
  },
});
