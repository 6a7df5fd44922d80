import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { readFileSync, writeFileSync } from "node:fs";
import { SessionLog } from "../../lib/log/mod.ts";
import { createProvider } from "../../lib/model/mod.ts";
import { mockEndpoint } from "../support/mock.ts";
import { bash, call, read, say, tempProject, together } from "../support/project.ts";

test("a log cut at any byte resumes to a history that a strict endpoint accepts", async () => {
  using project = tempProject({ a: "中文" });
  await project.chat(["one", "/compact", "二"], [
    together(read("a"), bash("echo é"), call("nope", "{")),
    say("x".repeat(50)),
    call("delegate", { tasks: [{ role: "explorer", task: "t" }] }),
    { agent: "explorer", ...read("a") },
    together(read("a"), read("b")),
    say(""),
  ]);
  const file = project.sh("ls $PWD/.terra/sessions/*.jsonl");
  const whole = readFileSync(file);
  using mock = mockEndpoint(() => say("ok"), { keep: false });
  const provider = createProvider({
    protocol: "chat",
    url: mock.url,
    model: "m",
    quirks: {},
    idleSeconds: 9,
    retries: 0,
  }, { terraHome: project.home });
  const lineEnds = [...whole.entries()].flatMap(([at, byte]) => byte === 10 ? [at, at + 1] : []);
  await fc.assert(
    fc.asyncProperty(
      fc.oneof(fc.nat(whole.length), fc.constantFrom(...lineEnds)),
      async (length) => {
        writeFileSync(file, whole.subarray(0, length));
        for (const text of ["resumed", "and again"]) {
          const log = await SessionLog.open(
            project.path(".terra"),
            project.dir,
            /(\w+)\.jsonl/.exec(file)[1],
          );
          log.append({ type: "user", text });
          log.close();
          const reply = await provider.complete({
            system: "s",
            tools: [],
            messages: log.state.messages,
          }, {
            signal: new AbortController().signal,
            onText() {},
            onNotice() {},
          });
          expect(reply.content).toEqual([{ type: "text", text: "ok" }]);
        }
      },
    ),
    { seed: 5, numRuns: 200 },
  );
});
