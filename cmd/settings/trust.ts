import {
  findPlaces,
  loadConstitution,
  loadSettings,
  Trust,
  trustItems,
} from "../../lib/config/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { report } from "../cli/io.ts";

export function trust(flags: CommonFlags & { revoke?: boolean }): void {
  const places = findPlaces(".");
  const record = new Trust(places);
  const enabled = flags.revoke
    ? []
    : [...loadConstitution(places, record).ignored, ...loadSettings(places, record).ignored];
  const items = flags.revoke ? new Map<string, string>() : trustItems(places);
  record.revokeAll();
  // A linked worktree inherits the trust of the main one.
  if (flags.revoke && places.main) new Trust(places.main).revokeAll();
  for (const [name, content] of items) record.grant(name, content);
  const trusted = [...items.keys()];
  report(
    flags,
    { workspace: places.workspace, trusted, enabled },
    () =>
      trusted.length === 0 ? `Nothing in ${places.project} is trusted.` : [
        `Trusted, as they are now: ${trusted.join(", ")}. A change needs \`terra trust\` again.`,
        ...enabled.map((key) => `  now in effect: ${key}`),
      ].join("\n"),
  );
}
