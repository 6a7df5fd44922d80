import { expect } from "bun:test";
import * as fc from "fast-check";
import { TerraError } from "../../lib/base/mod.ts";
import { readReports, runnersFor } from "../../lib/proof/runners/table.ts";
import { headFor, parseRequest, ProxyRefusal } from "../../lib/sandbox/network/request.ts";
import { parseTaskList } from "../../lib/tasks/task_list.ts";
import { withHunks } from "../../lib/tools/patch/hunks.ts";
import { parsePatch } from "../../lib/tools/patch/parse.ts";
import { deep, fuzz, soup } from "./fuzz.ts";

/** The result, or `undefined` where the parser refuses with an error of its own kind. */
function unlessRefused(parse, Refusal = TerraError) {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
}

/** A sound text, with a stretch of it replaced. */
const damaged = (samples, patch) =>
  fc.tuple(fc.constantFrom(...samples), fc.nat(400), fc.nat(20), patch).map(
    ([text, place, length, inserted]) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + inserted + text.slice(at + length);
    },
  );

const REPORTS = [
  '<testsuite><testcase classname="a" name="b"><failure/></testcase><testcase name="c"><skipped/></testcase></testsuite>',
  '{"Action":"run","Package":"p","Test":"T"}\n{"Action":"pass","Package":"p","Test":"T"}\n{"Action":"pass","Package":"p"}\n',
  '{"testResults":[{"name":"/w/a.js","status":"passed","assertionResults":[{"ancestorTitles":[],"title":"t","status":"passed"}]}]}',
  '{"tests":[{"name":"a","status":"passed"}],"unloaded":[]}',
  "TAP version 13\n# adds\nok 1 - a\nnot ok 2 b # TODO\n1..2\n",
  "bun test v1.5.0\n\na.test.ts:\n(pass) a [1ms]\n(fail) b\n\n 1 pass\n 1 fail\nRan 2 tests across 1 file.\n",
  "     Running unittests src/lib.rs (t/a-1)\n\nrunning 1 test\ntest a ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored\n",
  "Test project /w\n1/1 Test #1: a ......   Passed    0.00 sec\n\n100% tests passed, 0 tests failed out of 1\n",
];
const FILES = ["", "go-", "jest-", "vitest-", "node-", "mocha-", "maven-", "own-pytest-"];

fuzz(
  "test reports give named results, or the reason why they cannot be read",
  fc.tuple(
    damaged(REPORTS, soup([...'<>{}[]":,\n ', "null", "0", "ok", "&amp;", "\r\n", "\ufeff"], 3)),
    fc.constantFrom(...FILES),
  ),
  ([text, file]) => {
    const reports = (start) => start === file ? [Buffer.from(text)] : [];
    const { report, unreadable = "" } = readReports(runnersFor([]), {
      output: file ? "" : text,
      reports,
      root: "/w",
    });
    // The engine's words for a fault of Terra's own.
    expect(unreadable).not.toMatch(/is not (an object|a function|iterable)|Cannot destructure/);
    for (const test of report?.tests ?? []) {
      expect(test).toEqual({
        name: expect.any(String),
        status: expect.stringMatching(/^(passed|failed|skipped)$/),
      });
    }
  },
  [[deep("<testsuite>", "", "</testsuite>"), "maven-"], [deep("[", "", "]"), "jest-"], [
    "test a ".repeat(5000),
    "",
  ]],
);

const PATCH_LINES = [
  "@@",
  "@@ a",
  " a",
  " b",
  "-a",
  "-b",
  "+c",
  "+é",
  "",
  "*** End of File",
  "*** Move to: g",
  "*** Add File: h",
];

fuzz(
  "a patch adds and removes as many lines as it says, or is refused",
  fc.tuple(
    soup(["a\n", "b\n", "a\r\n", " a\n", "\n"], 6),
    soup(PATCH_LINES.map((line) => `${line}\n`), 5),
  ),
  ([file, body]) => {
    const patches = unlessRefused(() =>
      parsePatch(`*** Begin Patch\n*** Update File: f\n${body}\n*** End Patch`)
    );
    const { hunks = [] } = patches?.[0] ?? {};
    const whole = `${file}end\n`;
    const patched = unlessRefused(() => withHunks(Buffer.from(whole), hunks))?.toString();
    const signed = (wanted) =>
      hunks.flatMap(({ lines }) => lines).filter(({ sign }) => sign === wanted).length;
    if (patched !== undefined) {
      expect(patched.split("\n").length).toBe(whole.split("\n").length + signed("+") - signed("-"));
    }
  },
);

fuzz(
  "a task list gives tasks that have words, or its own error",
  soup([
    "- ",
    "* ",
    "1. ",
    "[ ] ",
    "[x] ",
    "fix",
    "\n",
    "\r\n",
    "  ",
    "\t",
    "# ",
    "```",
    "<!--",
    "-->",
    '{"task":"a"}',
    '{"task":',
    "}",
  ], 12),
  (text) => {
    for (const { task } of unlessRefused(() => parseTaskList(text, "list")) ?? []) {
      expect(task.trim()).not.toBe("");
    }
  },
  ["- ".repeat(50_000), "<!--".repeat(50_000)],
);

const REQUESTS = [
  "CONNECT example.invalid:443 HTTP/1.1\r\nHost: example.invalid",
  "POST http://example.invalid:81/a?b HTTP/1.1\r\nHost: other.invalid\r\nContent-Length: 3\r\nAccept: */*",
  "CONNECT [::1]:80 HTTP/1.0",
];

fuzz(
  "the proxy sends on one request, for the host that it judged",
  damaged(
    REQUESTS,
    soup([..."@:/\\#?[]%. \r\n\t\0", "\r\n", "%0d%0a", "80", "Host: b", "Content-Length: 1"], 4),
  ),
  (head) => {
    const request = unlessRefused(() => parseRequest(head), ProxyRefusal);
    if (!request) return;
    const [sent, ...rest] = headFor(request, []).split("\r\n\r\n");
    const { host, port, plain } = parseRequest(sent);
    expect([rest, host, port, plain?.bodyLength]).toEqual([
      [""],
      request.host,
      request.port,
      request.plain?.bodyLength,
    ]);
    expect(sent.match(/(?<=[\r\n])host:/gi)).toHaveLength(1);
  },
  ["CONNECT example..:443 HTTP/1.1"],
);
