import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { LEVELS } from "../../lib/caging/levels.ts";
import { DslError } from "../../lib/memory/dsl.ts";
import { Memory, newEntry, parseQuery } from "../../lib/memory/mod.ts";
import { InMemoryBackend } from "../../lib/memory/stores/in_memory.ts";
import { PostgresBackend } from "../../lib/memory/stores/postgres.ts";
import { SqliteBackend } from "../../lib/memory/stores/sqlite.ts";
import { freshDatabase, noPostgres } from "../support/postgres.ts";
import { tempProject } from "../support/project.ts";

const entry = (key, content = "text", more = {}) =>
  newEntry({ key, content, level: "L1", owner: "user", ...more });
const ALL = { levels: LEVELS };
const keys = (entries) => entries.map((held) => (held.entry ?? held).key);
const memoryOn = (backend) =>
  new Memory({
    project: () => Promise.resolve(backend),
    global: () => Promise.resolve(undefined),
    fixed: new InMemoryBackend(),
  });
const search = (memory, text, levels?) =>
  memory.query({ kind: "search", text, limit: 10 }, levels).then(keys);

const BACKENDS = {
  "in memory": () => new InMemoryBackend(),
  SQLite: (project) => SqliteBackend.open(project.path("memory.db")),
  "older SQLite": (project) => SqliteBackend.open(project.path("memory.db"), "3.39.5"),
  ...(!noPostgres && { PostgreSQL: async () => PostgresBackend.open(await freshDatabase()) }),
};

describe.each(Object.keys(BACKENDS))("the %s backend", (name) => {
  const withBackend = (title, check) =>
    test(title, async () => {
      using project = tempProject({}, { git: false });
      const backend = await BACKENDS[name](project);
      await check(backend, memoryOn(backend)).finally(() => backend.close());
    });

  withBackend("keeps every field, and writes only over the expected version", async (backend) => {
    const full = entry("k'\"", "内容 😀", {
      evidence: { path: "a", quote: "q", hash: "h" },
      accessCount: 3,
    });
    expect([
      await backend.put(full, 0),
      await backend.put(full, 0),
      await backend.remove(full.key, 2),
    ]).toEqual([
      true,
      false,
      false,
    ]);
    expect(await backend.get(full.key)).toEqual(full);
    const before = await backend.revision();
    expect([await backend.remove(full.key, 1), await backend.get(full.key)]).toEqual([
      true,
      undefined,
    ]);
    expect(await backend.revision()).not.toBe(before);
  });

  withBackend("imports all or nothing, and lists, pages and counts access", async (backend) => {
    const failing = function* () {
      yield entry("lost");
      throw new Error("cut");
    };
    await expect(backend.putAll(failing())).rejects.toThrow("cut");
    await backend.putAll([entry("b"), entry("a", "x", { level: "L2" }), entry("c")]);
    await backend.putAll([entry("c", "newer")]);
    await backend.touch(["b"], Date.now() + 1000);
    expect([
      keys(await backend.page("a", 9)),
      keys(await backend.list(ALL, "used", 1)),
      keys(await backend.list({ ...ALL, scope: "task" }, "recent")),
    ]).toEqual([["b", "c"], ["b"], ["a"]]);
    expect((await backend.get("c")).version).toBe(2);
  });

  withBackend(
    "matches stems, identifiers, accents and Chinese, within the levels asked for",
    async (backend, memory) => {
      await backend.putAll([
        entry("1", "parseConfig reads TOML"),
        entry("2", "登录失败的原因"),
        entry("3", "The café's tests are failing"),
        entry("4", "noise failure", { level: "L4" }),
        ...Array.from({ length: 99 }, (_, at) => entry(`n${at}`, "noise")),
      ]);
      expect(
        await Promise.all(
          ["parse_config", "为什么登录失败", "CAFE test"].map((text) => search(memory, text)),
        ),
      )
        .toEqual([["1"], ["2"], ["3"]]);
      expect(await search(memory, "noise", ["L4"])).toEqual(["4"]);
      await memory.put({ key: "1", content: "other", level: "L1", owner: "user" });
      expect(await search(memory, "parse_config")).toEqual([]);
    },
  );

  withBackend("takes any text as a query", async (backend, memory) => {
    await backend.put(entry("1", "near the table"), 0);
    for (
      const text of [
        '"near',
        "NEAR(a b)",
        "tab* table",
        "'; DROP TABLE entries; --",
        "near:\0^ & | !",
      ]
    ) {
      expect(await search(memory, text)).toEqual(["1"]);
    }
    await fc.assert(
      fc.asyncProperty(
        fc.string({ unit: "binary" }),
        (text) => search(memory, text).then(Array.isArray),
      ),
      { seed: 1, numRuns: 200 },
    );
  });

  withBackend(
    "lets age settle a tie but not bury a match, and collects nothing borrowed",
    async (backend, memory) => {
      const old = { createdAt: Date.now() - 3000 * 86_400_000 };
      await backend.putAll([
        entry("0", "retry the webhook", old),
        entry("1", "retry the webhook"),
        entry("2", "webhook list"),
        entry("3", "x", { level: "L2", ...old }),
        entry("4", "x", { level: "L4", ...old }),
        entry("5", "x", { level: "L4" }),
      ]);
      expect(await search(memory, "webhook retry")).toEqual(["1", "0", "2"]);
      {
        using _view = memory.borrow(["L2"]);
        expect(await memory.collect(1)).toEqual(["4"]);
      }
      expect(await memory.collect(1)).toEqual(["3"]);
    },
  );
});

test("the cache notices another connection's write", async () => {
  using project = tempProject({}, { git: false });
  const [mine, other] = [memoryOn(await BACKENDS.SQLite(project)), await BACKENDS.SQLite(project)];
  expect(await mine.get("k")).toBeUndefined();
  await other.put(entry("k"), 0);
  expect((await mine.get("k")).key).toBe("k");
});

test("the DSL parser throws nothing but its own syntax error, which shows its place", async () => {
  const pieces = fc.constantFrom(
    "@",
    "mem",
    "search",
    "top",
    "scope",
    "L1",
    "L9",
    "[",
    "]",
    "(",
    ")",
    '"',
    "\\",
    "\\u",
    ",",
    " ",
    "*",
    "5",
    "0",
    "\n",
    "中",
    '"a"',
  );
  await fc.assert(
    fc.property(fc.array(pieces), (parts) => {
      try {
        parseQuery(`@${parts.join("")}`);
      } catch (error) {
        expect(error).toBeInstanceOf(DslError);
      }
    }),
    { seed: 1, numRuns: 5000 },
  );
  await fc.assert(
    fc.property(
      fc.string({ unit: "binary" }),
      (text) =>
        void expect(parseQuery(` @Search( ${JSON.stringify(text)} , 5)`)).toEqual({
          kind: "search",
          text,
          limit: 5,
        }),
    ),
    { seed: 1 },
  );
  expect(() => parseQuery('@search("a" 5)')).toThrow('column 13: @search("a" ▸5)');
});
