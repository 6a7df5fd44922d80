import { readFileSync } from "node:fs";
import { hashOf, invalid, stat, writeAtomic } from "../../base/mod.ts";
import { tomlText } from "../../config/mod.ts";
import { type Memory, summaryOf } from "../memory.ts";

const MOST = 2000;
const HEADER =
  "# Terra's index of its most salient memories. It is rebuilt from the store, so edits are lost.\n";

/** `pointers.toml`. Its checksum shows damage without parsing 2,000 entries at each start. */
export class Pointers {
  constructor(private readonly file: string, private readonly memory: Memory) {}

  #intact(): boolean {
    const text = stat(this.file)?.isFile() ? readFileSync(this.file, "utf8") : "";
    const [head = "", version, checksum] =
      /^#.*\nversion = (\d+)\nchecksum = "(\w+)"\n/.exec(text) ?? [];
    if (Number(version) > 1) {
      throw invalid(`${this.file} has format ${version}, and this Terra reads 1. Upgrade Terra.`);
    }
    return checksum === hashOf(text.slice(head.length));
  }

  /** Rewrites the file if memory has changed, or if it is missing or damaged. */
  async refresh(): Promise<void> {
    if (!await this.memory.stores.project(false)) return;
    if (this.#intact() && !this.memory.changed) return;
    this.memory.changed = false;
    const pointers = (await this.memory.query({ kind: "top", limit: MOST })).map((
      { entry, salience },
    ) => ({
      key: entry.key,
      level: entry.level,
      scope: entry.scope,
      summary: summaryOf(entry),
      salience: Number(salience.toFixed(4)),
      access: entry.accessCount,
    }));
    const body = `\n${tomlText({ pointers })}`;
    writeAtomic(this.file, `${HEADER}version = 1\nchecksum = "${hashOf(body)}"\n${body}`);
  }
}
