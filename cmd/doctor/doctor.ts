import { diagnoseSystem } from "../../lib/doctor/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { report, table } from "../cli/io.ts";

export async function doctor(
  flags: CommonFlags & { online?: boolean; toolchains?: boolean },
): Promise<number> {
  const checks = await diagnoseSystem(terraOptions(flags), flags);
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
