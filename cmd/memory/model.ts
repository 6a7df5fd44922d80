import { byteSize } from "../../lib/base/mod.ts";
import { findPlaces } from "../../lib/config/mod.ts";
import { pullModel } from "../../lib/memory/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { report, write } from "../cli/io.ts";

const WIDTH = 20;

export async function pull(flags: CommonFlags & { from?: string }): Promise<void> {
  const { isTTY } = process.stderr;
  let shown = "";
  const folder = await pullModel(findPlaces(".").terraHome, flags.from, (file, received, total) => {
    const bar = `[${
      "#".repeat(Math.min(WIDTH, Math.floor(WIDTH * received / (total || Infinity)))).padEnd(WIDTH)
    }] ${file}`;
    if (bar !== shown && (isTTY || received >= total)) {
      write(
        process.stderr,
        `${isTTY ? "\r\x1b[K" : ""}${bar} ${byteSize(received)}${isTTY ? "" : "\n"}`,
      );
    }
    shown = bar;
  }).finally(() => isTTY && shown && write(process.stderr, "\n"));
  report(flags, { folder }, () => `Installed the embedding model in ${folder}.`);
}
