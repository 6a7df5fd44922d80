import { dirname } from "node:path";
import { listed } from "../../base/mod.ts";
import { PUBLIC_HOSTS } from "../../config/mod.ts";
import type { ShellAction } from "../action.ts";
import type { CommandFact, Facts } from "../facts.ts";
import { type Ask, ask, block, pass, type Verdict, warn } from "../verdict.ts";
import { judgeRead, unreachable } from "./action_paths.ts";
import { allowedByFlag, ruleFor, runsUnasked } from "./command_rules.ts";

const spelled = ({ words }: CommandFact) => `\`${words.join(" ").slice(0, 120)}\``;
const standingFor = ({ name }: CommandFact) => ({ standing: [`command:${name}`] });

export function judgeShell(action: ShellAction, facts: Facts): Verdict {
  const commands = facts.commands ?? [];
  const asks: Ask[] = [];
  for (const verdict of concerns(action, commands, facts)) {
    if (verdict.kind === "block") return verdict;
    if (verdict.kind === "ask") asks.push(verdict);
  }
  if (asks.length > 0) {
    return ask([...new Set(asks.map(({ reason }) => reason))].join(" "), {
      needsPerson: asks.some(({ needsPerson }) => needsPerson),
      // "Always" is on offer only when it would settle every question here.
      standing: asks.every(({ standing }) => standing)
        ? [...new Set(asks.flatMap(({ standing }) => standing ?? []))]
        : [],
      grants: asks.flatMap(({ grants }) => grants ?? []),
      byName: asks.every(({ byName }) => byName),
    });
  }
  const changing = commands.find(({ readOnly }) => !readOnly);
  return changing ? warn(`${spelled(changing)} can change files.`) : pass;
}

function* concerns(action: ShellAction, commands: CommandFact[], facts: Facts): Generator<Verdict> {
  for (const command of commands) yield* commandConcerns(command, action, facts);
  if (facts.unparsed) yield ask(`Terra could not read the whole command (${facts.unparsed}).`);
  if (action.outside) {
    // Nothing confines it, so even a command that only reads must be named; `cd` reaches nothing.
    const named = !facts.unparsed &&
      commands.every((part) =>
        part.writes.length === 0 && (allowedByFlag(part, facts) || part.name === "cd")
      );
    if (!named || commands.length === 0) {
      yield ask(
        "It would run outside the sandbox, with your keys and network. That takes your yes, or --allow.",
        {
          needsPerson: true,
        },
      );
    }
    return;
  }
  if (facts.sandbox === "unavailable") {
    yield ask(
      "No sandbox can start here, so it would run unconfined. See `terra doctor`, or pass --sandbox off.",
      {
        needsPerson: true,
      },
    );
  }
  if (action.publish && facts.sandbox === "on" && !facts.published?.includes(action.publish)) {
    const grants = [{ setting: "publish" as const, value: action.publish }];
    yield ask(`It would open its port ${action.publish} on this machine's loopback (--publish).`, {
      grants,
    });
  }
  const byName = fetchesByName(action, facts);
  const wantsNetwork = action.network || commands.some(({ needsNetwork }) => needsNetwork);
  if (!facts.network && wantsNetwork && !(byName && facts.hasDomains)) {
    const what = byName
      ? "download from public hosts (sandbox.domains)"
      : "use the network (sandbox.network)";
    for (const part of unapprovedForNetwork(facts)) {
      yield ask(`${spelled(part)} would ${what}.`, {
        ...standingFor(part),
        grants: [byName ? PUBLIC_HOSTS : { setting: "network" }],
        byName,
      });
    }
  }
}

function* commandConcerns(
  command: CommandFact,
  action: ShellAction,
  facts: Facts,
): Generator<Verdict> {
  if (command.harm) {
    yield block(`${spelled(command)} would ${command.harm}. No setting allows that.`);
  }
  const rule = ruleFor(command, facts);
  const because = rule?.reason ? `: ${rule.reason}` : "";
  if (rule?.verdict === "block") {
    yield block(`The constitution forbids \`${rule.match}\`${because}. Do not work around it.`);
  }
  for (const path of command.reads) yield judgeRead(path, facts, true);
  for (const path of [...command.writes, ...command.removes]) {
    const refusal = unreachable(path);
    if (refusal) yield refusal;
    if (path.guard || action.outside || (path.zone !== "outside" && path.zone !== "system")) {
      continue;
    }
    const folder = path.type === "folder" ? path.real : dirname(path.real);
    const reason =
      `${path.shown} is outside the folders that commands may change (sandbox.root, sandbox.writable).`;
    yield path.zone === "system" || command.removes.includes(path) || folder === "/"
      ? block(reason)
      : ask(reason, { needsPerson: true, grants: [{ setting: "writable", value: folder }] });
  }
  const settled = facts.approved.has(`command:${command.name}`) || allowedByFlag(command, facts);
  if (rule?.verdict === "ask" && !settled) {
    yield ask(`The constitution asks before \`${rule.match}\`${because}.`, standingFor(command));
  }
  if (settled || rule?.verdict === "allow") return;
  if (command.discards.length > 0) {
    yield ask(
      `${spelled(command)} would discard your uncommitted changes in ${listed(command.discards)}.`,
    );
  }
  if (command.losses.length > 0) {
    yield ask(
      `${spelled(command)} would destroy what undo cannot bring back: ${listed(command.losses)}.`,
    );
  }
  if (facts.approval === "ask" && !command.readOnly) {
    yield ask(`${spelled(command)} can change files (approval = "ask").`, standingFor(command));
  }
}

/** The whole line gets the network, so each part that could use it needs the user's yes. */
export function unapprovedForNetwork(facts: Facts): CommandFact[] {
  const { commands = [], tainted } = facts;
  const onlyReads = commands.every(({ readOnly }) => readOnly);
  return commands.filter((part) => !part.readOnly || part.needsNetwork || onlyReads)
    .filter((part) => tainted ? !allowedByFlag(part, facts) : !runsUnasked(part, facts));
}

/** Whether the sandbox's proxy serves all that the line needs of the network. */
export const fetchesByName = (
  { network }: ShellAction,
  { commands = [], sandbox }: Facts,
): boolean =>
  !network && sandbox === "on" &&
  commands.every(({ needsNetwork, usesProxy }) => !needsNetwork || usesProxy);
