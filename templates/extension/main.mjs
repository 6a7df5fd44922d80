// Standard output is the wire to Terra. Log with console.error, which goes to $TERRA_HOME/logs.
import { readFileSync } from "node:fs";
// The same as "terra-agent/sdk", in one file.
import { Extension } from "./terra-sdk.mjs";

const extension = new Extension({ name: "__NAME__", version: "0.1.0" });

function countWords(path) {
  // An extension runs outside the sandbox. The jail keeps a path from the model inside the
  // session's folder.
  const words = readFileSync(extension.jail(String(path)), "utf8").match(/\S+/g) ?? [];
  return `${path} has ${words.length} words.`;
}

extension.tool({
  name: "count_words",
  description: "Count the words of a file.",
  schema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  read_only: true,
}, ({ path }) => countWords(path));

extension.command({ name: "words", description: "count the words of a file" }, countWords);

await extension.run();
