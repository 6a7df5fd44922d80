import { diagnose } from "../lib/session/mod.ts";
import { type CommonFlags, terraOptions } from "./flags.ts";
import { report, table } from "./io.ts";

export async function doctor(flags: CommonFlags & { online?: boolean }): Promise<number> {
  const checks = await diagnose(terraOptions(flags), Boolean(flags.online));
  const ok = checks.every(({ status }) => status !== "problem");
  report(
    flags,
    { ok, checks },
    () =>
      table(
        checks.flatMap((
          { name, status, detail, remedy },
        ) => [[status, name, detail], ...remedy ? [["", "", `→ ${remedy}`]] : []]),
      ),
  );
  return ok ? 0 : 1;
}
