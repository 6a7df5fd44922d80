import { basename } from "node:path";
import { type ProgramCall, targets, texts } from "./effects.ts";
import { describeGit } from "./git.ts";
import { needsNetwork, usesProxy } from "./network.ts";
import { parseOptions } from "./options.ts";

type Describer = (invocation: ProgramCall) => void;

const HAS_SUBCOMMANDS =
  /^(npm|pnpm|yarn|bun|npx|deno|cargo|go|pip3?|uv|poetry|gh|docker|kubectl|apt|apt-get|brew)$/;
const FORMATS = /^(mkfs(\..+)?|mke2fs|mkswap|wipefs|blkdiscard|[cs]?fdisk|s?gdisk|parted)$/;
const STOPS_MACHINE = /^(shutdown|reboot|halt|poweroff)$/;

/** Prints or tests, and opens no file. */
const inert: Describer = ({ command }) => void (command.readOnly = true);

/** Reads its operands, after `skip` that are a pattern or a program. */
function reader(valued = "", skip = 0): Describer {
  const valuedNames = valued.split(" ");
  return ({ args, cwd, command }) => {
    const options = parseOptions(args, valuedNames);
    const patternGiven = skip > 0 && options.has("e", "f", "regexp", "expression", "file");
    command.readOnly = true;
    command.reads.push(...targets(options.operands.slice(patternGiven ? 0 : skip), cwd));
  };
}

const writer = (valued = "", skip = 0): Describer => ({ args, cwd, command }) => {
  const { operands, has } = parseOptions(args, valued.split(" "));
  command.writes.push(
    ...targets(operands.slice(skip), cwd, { append: true, recursive: has("R", "recursive") }),
  );
};

/** A mode such as `-x` looks like an option, so that no operand is the mode. */
const chmod: Describer = (invocation) =>
  writer("", invocation.args.some(({ text }) => /^-[rwxXst]+$/.test(text)) ? 0 : 1)(invocation);

const remover: Describer = ({ args, cwd, command }) => {
  const { operands, has } = parseOptions(args);
  command.removes.push(
    ...targets(operands, cwd).map((target) => ({
      ...target,
      recursive: has("r", "R", "recursive") || Boolean(target.find),
    })),
  );
};

const copier =
  (sources: "reads" | "removes" | undefined): Describer => ({ args, cwd, command }) => {
    const { operands, value, has } = parseOptions(args, [
      "t",
      "target-directory",
      "S",
      "m",
      "exclude",
    ]);
    const folder = value("t", "target-directory");
    const from = folder ? operands : operands.slice(0, -1);
    const to = folder ? [folder] : operands.slice(1).slice(-1);
    if (sources) command[sources].push(...targets(from, cwd, { recursive: true }));
    command.writes.push(...targets(to, cwd, { names: texts(from).map((text) => basename(text)) }));
    if (has("delete")) command.removes.push(...targets(to, cwd, { recursive: true }));
  };

const outputOption = (describe: Describer, ...names: string[]): Describer => (invocation) => {
  describe(invocation);
  const output = parseOptions(invocation.args, names).value(...names);
  if (!output) return;
  invocation.command.readOnly = false;
  invocation.command.writes.push(...targets([output], invocation.cwd));
};

const sedOperands = reader("e f l expression file", 1);
const sed: Describer = (invocation) => {
  sedOperands(invocation);
  const { args, command } = invocation;
  if (!args.some(({ text }) => /^(-[nErsuz]*i|--in-place)/.test(text))) return;
  command.readOnly = false;
  command.writes.push(...command.reads);
};

const awk: Describer = (invocation) => {
  reader("F v f", 1)(invocation);
  invocation.command.readOnly = !invocation.args.some(({ text }) =>
    /system|inplace|getline|print[^;}]*[>|]/.test(text)
  );
};

const dd: Describer = ({ args, cwd, command }) => {
  const operand = (name: string) =>
    args.filter(({ text }) => text.startsWith(name)).map((arg) => ({
      ...arg,
      text: arg.text.slice(name.length),
    }));
  command.reads.push(...targets(operand("if="), cwd));
  command.writes.push(...targets(operand("of="), cwd));
};

const overwriter = (valued: string): Describer => ({ args, cwd, command }) => {
  const { operands, has } = parseOptions(args, valued.split(" "));
  command.writes.push(...targets(operands, cwd, { append: has("a", "append") }));
};

const each = (names: string, describe: Describer) =>
  names.split(" ").map((name) => [name, describe] as const);

const PROGRAMS = new Map<string, Describer>([
  ...each(
    "echo printf true false : test [ pwd which type whoami id uname date sleep seq basename dirname",
    inert,
  ),
  ...each(
    "printenv hostname nproc tr expr read wait exit return set shift unset realpath readlink ps df yes",
    inert,
  ),
  ...each("ls stat file du tree", inert),
  ...each(
    "cat tac rev cmp comm paste column strings md5sum sha1sum sha256sum less more base64 uniq wc",
    reader(),
  ),
  ...each("head tail", reader("n c lines bytes")),
  ...each("od xxd hexdump", reader("A t N j l s n")),
  ...each(
    "grep egrep fgrep rg ag",
    reader("e f m A B C g t T regexp file glob type include exclude exclude-dir", 1),
  ),
  ...each("awk gawk mawk", awk),
  ...each("rm unlink rmdir", remover),
  ...each("cp install rsync", copier("reads")),
  ...each("chown chgrp", writer("", 1)),
  ["chmod", chmod],
  ["nl", reader("b v w s n i")],
  ["cut", reader("d f c b")],
  ["diff", reader("U C x I")],
  ["jq", reader("", 1)],
  ["sort", outputOption(reader("k t S o"), "o", "output")],
  ["curl", outputOption(() => {}, "o", "output")],
  ["wget", outputOption(() => {}, "O", "output-document")],
  ["sed", sed],
  ["mv", copier("removes")],
  ["ln", copier(undefined)],
  ["touch", writer("d t r")],
  ["mkdir", writer("m mode")],
  ["tee", overwriter("")],
  ["truncate", overwriter("s size r")],
  ["shred", overwriter("n s")],
  ["dd", dd],
  ["git", describeGit],
]);

/**
 * Fills in what a program would do. One that is not listed may do anything that the sandbox allows.
 */
export function describeProgram(program: string, invocation: ProgramCall): void {
  const { args, command } = invocation;
  if (HAS_SUBCOMMANDS.test(program)) {
    command.name += ` ${args.find(({ text }) => text[0] !== "-")?.text ?? ""}`.trimEnd();
  }
  const asksForHelp = args.length > 0 &&
    args.every(({ text }) => /^(--help|--version|-l|--list)$/.test(text));
  if (FORMATS.test(program) && !asksForHelp) command.harm = "format or repartition a disk";
  if (STOPS_MACHINE.test(program) && !asksForHelp) command.harm = "stop the machine";
  command.needsNetwork = needsNetwork(program, invocation);
  PROGRAMS.get(program)?.(invocation);
  if (command.needsNetwork) command.usesProxy = usesProxy(program, invocation);
}
