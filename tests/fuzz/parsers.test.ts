import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { textCalls } from "../../lib/agent/text_calls.ts";
import { parseJson, TerraError } from "../../lib/base/mod.ts";
import { analyse } from "../../lib/caging/mod.ts";
import { parseQuery } from "../../lib/memory/mod.ts";
import { readEvents } from "../../lib/model/http/stream.ts";
import { CallAssembly } from "../../lib/model/protocols/call_assembly.ts";
import {
  frameLines,
  fromConnector,
  fromExtension,
  toConnector,
  toExtension,
} from "../../lib/plugins/terva/wire/mod.ts";
import { deep, fuzz, soup } from "./fuzz.ts";

fuzz(
  "the DSL gives a query or its own error",
  soup([
    "@",
    "@mem",
    "@search",
    "@top",
    "@L1",
    "@L9",
    "@scope",
    ...'[]()",*\\ ',
    '"a"',
    '"project"',
    "\\u",
    "0",
    "5",
    "\n",
  ], 9),
  (text) => {
    try {
      expect(parseQuery(text).kind).toBeString();
    } catch (error) {
      expect(error).toBeInstanceOf(TerraError);
    }
  },
  [`@mem["${"\\\\".repeat(200_000)}`],
);

const SHELL =
  ("rm -rf|git|git -C|reset --hard|clean -fdx|find|-exec|xargs|sh -c|bash -c|eval|env|sudo|timeout|cd|echo|printf|cat|sed -i|tee|dd of=|cp|mv|curl|" +
    "for x in|do|done|if|then|fi|case|esac|while|function|f()|f|x=|export|constructor|__proto__|toString|--|-|/|..|~|*|a")
    .split("|");
const SIGNS = [
  ..."\"'`$(){}[];&|<>\\\n#=!,",
  "$(",
  "${",
  "$x",
  "${x:-",
  "$((",
  "<<E\n",
  "\nE\n",
  "<(",
  "&&",
  "2>&1",
  "$@",
  "{1..9}",
  "$'",
];

fuzz(
  "shell analysis never throws",
  soup([...SHELL.map((word) => `${word} `), ...SIGNS, " "]),
  (line) => {
    expect(analyse(line, { cwd: "/work", home: "/home/user", isFolder: () => true }).commands)
      .toBeArray();
  },
  [
    deep("$(", "ls", ")"),
    deep("{ ", "ls", ";}"),
    `echo ${"{a,b}".repeat(40)}`,
    "f() { f; f; }; f",
    Array.from({ length: 60 }, (_, at) => `f${at + 1}() { f${at} "$@" "$@"; f${at}; }; `).join(""),
    Array.from({ length: 60 }, (_, at) => `f${at + 1}() { x=1; ${at ? `f${at}; f${at};` : ""} }; `)
      .join(""),
    `x=a; ${"x=$x$x; ".repeat(60)} rm $x`,
    `${"env ".repeat(50_000)}ls`,
    `rm ${"a ".repeat(900_000)}`,
  ],
);

test("a program named by a variable leaves its arguments neither in that variable nor in later lines", () => {
  const wordsOf = (line) =>
    analyse(line, { cwd: "/work", home: "/home/user", isFolder: () => true }).commands.map((
      { words },
    ) => words);
  expect(wordsOf('x=ls; "$x" a; "$x" b')).toEqual([["ls", "a"], ["ls", "b"]]);
  const alone = wordsOf('rm "$file"');
  wordsOf('"$PYTHON" important.py');
  expect(wordsOf('rm "$file"')).toEqual(alone);
});

fuzz(
  "calls written as text name only known tools",
  soup([
    ..."[]{},: \n",
    '{"name":"bash"',
    '{"name":"rm"',
    ',"arguments":',
    '{"function":',
    '{"tool_calls":',
    "{}",
    "}",
    "null",
    "<tool_call>",
    "</tool_call>",
    "<function=bash>",
    "</function>",
    "<parameter=a>",
    "</parameter>",
    "```json\n",
    "\n```",
  ], 10),
  (text) => {
    expect(
      textCalls(text, ["bash"]).filter((call) =>
        call.name !== "bash" || typeof call.arguments !== "string"
      ),
    )
      .toEqual([]);
  },
  [
    deep("[", "", "]"),
    deep('{"function":', "{}", "}"),
    `{"name":"bash","arguments":${deep("[", "", "]")}}`,
  ],
);

const loose = (...values) =>
  fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...values) }, {
    weight: 1,
    arbitrary: fc.jsonValue({ maxDepth: 1 }),
  });
const delta = fc.record({
  index: loose(0, 1),
  id: loose("a", "b", ""),
  function: fc.record({
    name: loose("bash", "ba", "sh"),
    arguments: loose("{", "}", "{}", '"a":1', '"\\', '{"a":"}"}'),
  }, { requiredKeys: [] }),
}, { requiredKeys: [] });

fuzz(
  "stream assembly gives calls made of text, or a provider's error",
  fc.array(
    fc.oneof({ weight: 9, arbitrary: delta.map((one) => `data: ${JSON.stringify(one)}\n\n`) }, {
      weight: 1,
      arbitrary: soup(["data:", "error:", '{"error":', "[DONE]", ..."{}[]\n\r<", "null", '"x"'], 6),
    }),
  ),
  async (events) => {
    const assembly = new CallAssembly();
    await readEvents(
      new Response(events.join("")),
      "host",
      () => {},
      (event) => assembly.add(event),
    )
      .catch((error) => expect(error.kind).toBeString());
    expect(
      assembly.finish().flatMap((call) => [call.id, call.name, call.arguments]).filter((part) =>
        typeof part !== "string"
      ),
    ).toEqual([]);
  },
);

const FIELDS =
  "id name text args chat_id user_id content panel config frame tools keys capabilities protocol __proto__"
    .split(" ");
const TYPES =
  "hello hello_ack tool_call tool_result message send typing event chat open_panel set_withdrawn_tools toString"
    .split(
      " ",
    );
const frame = fc.tuple(
  loose(...TYPES, { toString: 1 }),
  fc.dictionary(fc.constantFrom(...FIELDS), loose("a", 1, {}, [], null)),
).map(([type, fields]) => JSON.stringify({ type, ...fields }));

fuzz(
  "a line is a frame that survives its own encoding, or is refused with a reason",
  fc.array(fc.oneof(frame, fc.string({ unit: "binary" }))),
  async (lines) => {
    for await (const line of frameLines(new Response(lines.join("\n")).body)) {
      for (const { decode, encode } of [fromExtension, toExtension, fromConnector, toConnector]) {
        const decoded = decode(parseJson(line));
        if (typeof decoded !== "string") {
          expect(encode(decode(encode(decoded)))).toEqual(encode(decoded));
        }
      }
    }
  },
);
