import { join } from "node:path";
import type { Proof } from "../../lib/log/mod.ts";
import { summaryOfProof } from "../../lib/proof/mod.ts";

interface Annotation {
  level: "error" | "warning" | "notice";
  title: string;
  text: string;
  path?: string;
  line?: number;
}

const encoded = (text: string, marks: RegExp) => text.replace(marks, encodeURIComponent);

/** Each hunk, at its first changed line. */
function changedExpectations({ path, diff }: Proof["expectations"][number]): Annotation[] {
  return diff.split(/\n(?=@@ )/).map((hunk) => {
    const [header = "", ...lines] = hunk.split("\n");
    const start = Number(/ \+(\d+)/.exec(header)?.[1] ?? 1);
    const line = start + Math.max(0, lines.findIndex((text) => /^[-+]/.test(text)));
    return { level: "warning", title: "Changed expectation", text: lines.join("\n"), path, line };
  });
}

function annotationsOf(proof: Proof, accepted: boolean): Annotation[] {
  const shown = new Set(proof.expectations.map(({ path }) => path));
  return [
    { level: accepted ? "notice" : "error", title: "Terra", text: summaryOfProof(proof) },
    ...proof.expectations.flatMap(changedExpectations),
    ...proof.tampered.filter((path) => !shown.has(path)).map((path): Annotation => (
      { level: "warning", title: "To review", text: "This changes what judges the change.", path }
    )),
    ...proof.untested.map(({ path, line, probe }): Annotation => (
      { level: "warning", title: "Untested", text: `No test noticed this: ${probe}`, path, line }
    )),
  ];
}

/** The lines that a workflow's runner turns into notes on the diff. `folder` is the workspace's. */
export function workflowCommands(proof: Proof, accepted: boolean, folder: string): string[] {
  return annotationsOf(proof, accepted).map(({ level, title, text, path, line }) => {
    const properties = Object.entries({ file: path && join(folder, path), line, title })
      .filter(([, value]) => value)
      .map(([name, value]) => `${name}=${encoded(`${value}`, /[%\r\n:,]/g)}`);
    return `::${level} ${properties.join(",")}::${encoded(text, /[%\r\n]/g)}`;
  });
}
