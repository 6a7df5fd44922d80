import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { invalid, messageOf, tryLock } from "../../lib/base/mod.ts";
import type { Rules } from "../../lib/config/mod.ts";
import {
  command,
  type Installed,
  installedConnectors,
  installedExtensions,
  readManifest,
  Secrets,
} from "../../lib/plugins/terva/host/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { printError, report } from "../cli/io.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";
import { interruption, starting } from "../cli/signals.ts";
import { Gateway } from "./gateway.ts";
import { Pairing } from "./pairing.ts";

const VERBS = ["setup", "status", "reset", "unpair"];

function choose(
  project: Rules,
  name: string | undefined,
): { connector: Installed; tunnel: boolean } {
  const all = [
    ...installedConnectors(project.places, printError).map((connector) => ({
      connector,
      tunnel: false,
    })),
    ...installedExtensions(project, printError).filter(({ connector, source }) =>
      connector && source === "user"
    )
      .map((connector) => ({ connector, tunnel: true })),
  ].filter(({ connector }) => connector.enabled);
  // An extension takes the chat role only when it is named.
  const chosen = all.find(({ connector, tunnel }) =>
    name ? connector.name === name : all.length === 1 && !tunnel
  );
  if (chosen) return chosen;
  throw invalid(
    all.length > 0
      ? `Name one of the installed connectors: ${
        all.map(({ connector }) => connector.name).join(", ")
      }.`
      : "No connector is installed. Add one with `terra ext add DIR`, or start one with `terra ext new NAME --connector`.",
  );
}

function runVerb(
  connector: Installed,
  { places }: Rules,
  verb: string,
  stream: "inherit" | "pipe",
) {
  try {
    return Bun.spawnSync({
      ...command(connector, places, verb),
      stdio: [stream, stream, "inherit"],
    });
  } catch (error) {
    throw invalid(`The connector ${connector.name} cannot start: ${messageOf(error)}.`);
  }
}

export async function connect(
  first: string | undefined,
  second: string | undefined,
  flags: CommonFlags & { connectorManifest?: string },
): Promise<number> {
  const [name, verb] = !second && VERBS.includes(first ?? "")
    ? [undefined, first]
    : [first, second];
  if (verb && !VERBS.includes(verb)) {
    throw invalid(`There is no verb "${verb}". Use one of: ${VERBS.join(", ")}.`);
  }
  const connectorManifest = flags.connectorManifest && resolve(flags.connectorManifest);
  const named = connectorManifest && readManifest(connectorManifest);
  const terra = new Terra({ ...terraOptions(flags), connectorManifest });
  const project = await terra.repository.look();
  const { terraHome } = project.places;
  const { connector, tunnel } = named ? { connector: named, tunnel: false } : choose(project, name);
  const home = join(terraHome, "connectors", connector.name);
  mkdirSync(join(home, "data"), { recursive: true, mode: 0o700 });
  const pairing = new Pairing(join(home, "pairing.json"), project.places.id);
  if (verb === "status") {
    const settings = tunnel ? "" : `${runVerb(connector, project, verb, "pipe").stdout}`.trim();
    const { owner = null } = pairing;
    report(
      flags,
      { name: connector.name, owner, settings },
      () => `${owner ? `Paired with ${owner}.` : "Not paired."}\n${settings}`.trim(),
    );
    return 0;
  }
  const lock = await tryLock(join(home, "pairing.json.lock"));
  if (!lock) throw invalid(`Another Terra is connected through ${connector.name}. Stop it first.`);
  using _ = { [Symbol.dispose]: lock.release };
  if (verb === "unpair" || (verb === "reset" && !tunnel)) pairing.forget();
  if (verb === "unpair") {
    report(flags, { name: connector.name, owner: null }, () => "Not paired any more.");
    return 0;
  }
  if (verb && tunnel) {
    throw invalid(
      `${connector.name} is an extension. Set it up with: terra config set extensions.${connector.name}.KEY VALUE`,
    );
  }
  await Secrets.publishKey(terraHome);
  if (verb) return runVerb(connector, project, verb, "inherit").success ? 0 : 1;
  if (!tunnel && !runVerb(connector, project, "configured", "pipe").success) {
    throw invalid(`${connector.name} is not set up. Run: terra connect ${connector.name} setup`);
  }
  const stop = interruption();
  const model = await starting(stop, terra.tryOut());
  const gateway = new Gateway({
    connector,
    tunnel,
    pairing,
    dataDir: join(home, "data"),
    terra,
    bus: renderer(progressScreen(process.stderr, false)),
    surroundings: { ...project, provider: model.endpoint, model: model.name },
    onConnected(bot) {
      const { owner = null, code } = pairing;
      report(
        flags,
        { name: connector.name, bot: bot ?? null, owner, code: owner ? null : code },
        () =>
          `Connected${bot ? ` as ${bot}` : ""}. ${
            owner
              ? `Only ${owner} is obeyed.`
              : `To pair, send it this in a direct message: /start ${code}`
          }`,
      );
    },
  });
  await gateway.run(stop);
  return 0;
}
