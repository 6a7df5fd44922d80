import { plain } from "../../lib/base/mod.ts";
import { fit, type Style } from "./style.ts";

/** What is being waited for. */
export interface Waiting {
  label: string;
  since: number;
  /** A running command's last lines. */
  lines: string[];
}

/** No row wraps, so that they can be taken back. */
export function statusRows(
  { label, since, lines }: Waiting,
  style: Style,
  columns: number,
): string[] {
  const head = `${fit(`… ${label}`, columns - 8)} ${Math.round((Date.now() - since) / 1000)}s`;
  return [head, ...lines.map((line) => `  ${fit(plain(line).replaceAll("\t", "  "), columns - 4)}`)]
    .map(style.dim);
}
