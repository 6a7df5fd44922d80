import { resolve } from "node:path";
import {
  type Command,
  forEachChild,
  parse,
  type ParsedScript,
  type Redirection,
  type SyntaxNode,
} from "unbash";
import { type Analysis, type Arg, type SimpleCommand, targets, texts } from "./effects.ts";
import { parseFind } from "./find.ts";
import { parseOptions } from "./options.ts";
import { describeProgram } from "./programs.ts";
import { expand, type ShellScope, splitFields, UNKNOWN } from "./words.ts";
import { SHELLS, STEERING_VARIABLE, WRAPPERS } from "./wrappers.ts";

const MAX_DEPTH = 200;
const MAX_COMMANDS = 5000;
const MAX_WORDS = 50_000;
/**
 * In characters expanded, with each node and value counted as ten. A short line can double either
 * at every step.
 */
const MAX_WORK = 20_000_000;
const SYSTEM_PROGRAM = /^(\/usr)?(\/local)?\/s?bin\/[^/]+$/;
// Most words are one of these two, and asking for their parts would read them a second time.
const PLAIN = /^[\w./=:,+-]+$/;
const WHOLLY_QUOTED = /^(?:'[^']*'|"[^"$`\\]*")$/;
const TMPDIR: Arg[] = [{ text: "/tmp" }];
const DECLARES = new Set(["export", "local", "declare", "readonly", "typeset"]);

interface Surroundings {
  cwd: string;
  home: string;
  isFolder(path: string): boolean;
}

/** What a command line would do, part by part. Nothing is run. */
export function analyse(source: string, surroundings: Surroundings): Analysis {
  const reader = new Reader(surroundings);
  const variables = new Map<string, Arg[]>().set("HOME", [{ text: surroundings.home }]).set(
    "TMPDIR",
    TMPDIR,
  );
  reader.source(source, { cwd: surroundings.cwd, variables });
  return { commands: reader.commands, unparsed: reader.unparsed };
}

/** The floor under `analyse`, for benchmarks. */
export const parseOnly = (source: string): unknown => parse(source);

const fork = (scope: ShellScope): ShellScope => ({
  cwd: scope.cwd,
  variables: new Map(scope.variables),
});

function withArguments(scope: ShellScope, args: Arg[]): ShellScope {
  const inner = fork(scope);
  args.forEach((arg, index) => inner.variables.set(String(index + 1), [arg]));
  inner.variables.set("@", args);
  return inner;
}

/**
 * Walks the syntax tree in the order of execution. Each step returns what it prints, if that can be
 * known.
 */
class Reader {
  readonly commands: SimpleCommand[] = [];
  unparsed: string | undefined;
  #functions: Map<string, SyntaxNode> | undefined;
  readonly #calling: string[] = [];
  #depth = 0;
  #work = 0;
  #steered = false;
  /** Where the shell stays if the last `cd` fails. */
  #beforeFailedCd: string | undefined;

  constructor(private readonly surroundings: Surroundings) {}

  source(text: string, scope: ShellScope): Arg[] {
    return this.#visit(parse(text), scope, UNKNOWN);
  }

  #exhausted(work: number): boolean {
    const over = (this.#work += work) > MAX_WORK || this.#depth >= MAX_DEPTH ||
      this.commands.length >= MAX_COMMANDS;
    if (over) this.unparsed ??= "it is too long or nested too deeply";
    return over;
  }

  #visit(node: SyntaxNode, scope: ShellScope, input: Arg[]): Arg[] {
    if (this.#exhausted(10)) return UNKNOWN;
    this.#depth++;
    const output = this.#step(node, scope, input);
    this.#depth--;
    return output;
  }

  #step(node: SyntaxNode, scope: ShellScope, input: Arg[]): Arg[] {
    switch (node.type) {
      case "Script": {
        this.unparsed ??= node.errors?.[0]?.message;
        const outputs = node.commands.map((statement) => this.#visit(statement, scope, input));
        return outputs.length === 1 ? outputs[0] ?? UNKNOWN : UNKNOWN;
      }
      case "Statement": {
        const output = this.#visit(node.command, node.background ? fork(scope) : scope, input);
        if (this.#beforeFailedCd) scope.cwd = this.#beforeFailedCd;
        this.#beforeFailedCd = undefined;
        return output;
      }
      case "Pipeline":
        return node.commands.reduce(
          (piped, stage) =>
            this.#visit(stage, node.commands.length > 1 ? fork(scope) : scope, piped),
          input,
        );
      case "Subshell":
        return this.#visit(node.body, fork(scope), input);
      case "Command":
        return this.#simple(node, scope, input);
      case "Redirected":
        this.#redirect(node.redirects, this.#add([{ text: ":" }], true), scope);
        return this.#visit(node.command, scope, input);
      case "For":
        scope.variables.set(
          node.name.value,
          node.wordlist?.flatMap((word) => this.#expand(word, scope)) ?? UNKNOWN,
        );
        return this.#visit(node.body, scope, input);
      case "Function":
        (this.#functions ??= new Map()).set(node.name.value, node.body);
        return this.#call(node.name.value, node.body, [], scope);
      default:
        forEachChild(node, (child) => void this.#visit(child, scope, input));
        return UNKNOWN;
    }
  }

  #expand(word: Parameters<typeof expand>[0], scope: ShellScope): Arg[] {
    const { text } = word;
    if (PLAIN.test(text)) return [{ text }];
    if (WHOLLY_QUOTED.test(text)) {
      return this.#exhausted(text.length) ? UNKNOWN : [{ text: text.slice(1, -1) }];
    }
    if (!word.parts) return expand(word, scope, () => UNKNOWN);
    const seen = new Set<ParsedScript>();
    const substitute = (script: ParsedScript | undefined) => {
      if (script) seen.add(script);
      return script ? this.#visit(script, fork(scope), UNKNOWN) : UNKNOWN;
    };
    const values = expand(word, scope, substitute);
    // A substitution also runs from inside an expansion whose value is not worked out.
    const sweep = (node: SyntaxNode): void => {
      if (node.type !== "Script") forEachChild(node, sweep);
      else if (!seen.has(node)) substitute(node);
    };
    if (/[`(]/.test(word.text)) sweep(word);
    return this.#exhausted(values.reduce((sum, { text }) => sum + text.length + 10, 0))
      ? UNKNOWN
      : values;
  }

  #add(args: Arg[], readOnly = false): SimpleCommand {
    const words = texts(args);
    if (SYSTEM_PROGRAM.test(words[0] ?? "")) words[0] = words[0]?.replace(/.*\//, "") ?? "";
    const command: SimpleCommand = {
      words,
      name: words[0] ?? "",
      readOnly,
      writesGit: false,
      needsNetwork: false,
      reads: [],
      writes: [],
      removes: [],
      gitRisks: [],
    };
    this.commands.push(command);
    return command;
  }

  #simple(node: Command, scope: ShellScope, piped: Arg[]): Arg[] {
    // A copy, since an expansion may give a variable's own values.
    const args = node.name ? [...this.#expand(node.name, scope)] : [];
    const declares = !node.name || DECLARES.has(node.name.value);
    for (const part of node.prefix.length > 0 ? [...node.prefix, ...node.suffix] : node.suffix) {
      if (part.type === "Word") { for (const arg of this.#expand(part, scope)) args.push(arg); }
      if (part.type !== "Assignment") continue;
      this.#steered ||= STEERING_VARIABLE.test(part.name);
      const values = part.value.type === "Word"
        ? this.#expand(part.value, scope)
        : this.#visit(part.value, scope, piped);
      const joined = values.length > 1
        ? [{ text: texts(values).join(" "), unknown: values.some((v) => v.unknown) }]
        : values;
      if (declares) scope.variables.set(part.name, part.append ? UNKNOWN : joined);
    }
    let input = piped;
    for (const redirect of node.redirects) {
      if (redirect.type === "HereString" && redirect.target) {
        input = this.#expand(redirect.target, scope);
      }
      if (redirect.type === "HereDoc") input = [{ text: redirect.body.text }];
    }
    const before = scope.cwd;
    const first = this.commands.length;
    const output = declares ? UNKNOWN : this.#run(args, scope, input);
    if (node.redirects.length > 0) {
      const owner = this.commands[first] ?? this.#add([{ text: ":" }], true);
      this.#redirect(node.redirects, owner, { cwd: before, variables: scope.variables });
    }
    return output;
  }

  #redirect(redirects: readonly Redirection[], command: SimpleCommand, scope: ShellScope): void {
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc" && !redirect.delimiter?.quoted) {
        this.#visit(redirect.body, fork(scope), UNKNOWN);
      }
      if (redirect.type !== "Redirect" || !redirect.target) continue;
      const { operator } = redirect;
      if (operator.endsWith("&") && /^(\d+-?|-)$/.test(redirect.target.value)) continue;
      const files = this.#located(this.#expand(redirect.target, scope), scope).filter(({ text }) =>
        text !== "/dev/null"
      );
      if (files.some(({ text }) => /^\/dev\/(tcp|udp)\/(?!127\.|localhost)/.test(text))) {
        command.needsNetwork = true;
      }
      const writes = operator.includes(">");
      command[writes ? "writes" : "reads"].push(
        ...targets(files, scope.cwd ?? "/", { append: operator.endsWith(">>") }),
      );
      if (writes && files.length > 0) command.readOnly = command.writesGit = false;
    }
  }

  /** With no known folder, a relative path could be anything. */
  #located(args: Arg[], { cwd }: ShellScope): Arg[] {
    return cwd ? args : args.map((arg) => /^[-/]/.test(arg.text) ? arg : { ...arg, unknown: true });
  }

  #run(words: Arg[], scope: ShellScope, input: Arg[]): Arg[] {
    const head = words[0];
    const args = words.slice(1);
    if (!head || this.#exhausted(words.length > MAX_WORDS ? Infinity : 10)) return UNKNOWN;
    const program = head.text.slice(head.text.lastIndexOf("/") + 1);
    const body = this.#functions?.get(head.text);
    if (body) return this.#call(head.text, body, args, scope);
    const start = this.commands.length;
    this.#depth++;
    const output = this.#unwrap(program, args, scope, input) ??
      this.#describe(program, words, scope, input);
    this.#depth--;
    // `./cat` may be anything. Its name still counts against it, but never for it.
    const impostor = head.text !== program && !SYSTEM_PROGRAM.test(head.text);
    if (impostor && this.commands[start]?.words[0] !== head.text) this.#add(words);
    if (impostor || this.#steered) {
      for (const command of this.commands.slice(start)) {
        command.readOnly = command.writesGit = false;
      }
    }
    return output;
  }

  #call(name: string, body: SyntaxNode, args: Arg[], scope: ShellScope): Arg[] {
    if (this.#calling.includes(name)) {
      const command = this.#add([{ text: name }]);
      let forks = false;
      const look = (node: SyntaxNode): void => {
        forks ||= node.type === "Statement" && Boolean(node.background) &&
          node.command.type === "Pipeline";
        forEachChild(node, look);
      };
      look(body);
      if (forks) command.harm = "start processes without end";
      return UNKNOWN;
    }
    this.#calling.push(name);
    this.#visit(body, withArguments(scope, args), UNKNOWN);
    this.#calling.pop();
    return UNKNOWN;
  }

  /** Follows a program that runs other commands. `undefined` if this one does not. */
  #unwrap(program: string, args: Arg[], scope: ShellScope, input: Arg[]): Arg[] | undefined {
    const script = (code: Arg[], inner: ShellScope) =>
      code.some(({ unknown, find }) => unknown || find) && code.every(({ text }) => !text)
        ? undefined
        : this.source(
          code.map(({ text, unknown }) => unknown ? `${text}$unknown` : text).join(" "),
          inner,
        );
    if (program === "eval" || program === "watch") {
      return script(parseOptions(args, ["n"], true).operands, scope);
    }
    if (program === "trap") return script(args.slice(0, 1), fork(scope));
    if (SHELLS.has(program)) {
      const { has, operands } = parseOptions(args, ["o", "O"], program !== "su");
      if (has("c")) {
        return script(
          operands.slice(program === "su" ? -1 : 0).slice(0, 1),
          withArguments(scope, operands.slice(2)),
        );
      }
      return operands.length === 0 || has("s") ? script(input, fork(scope)) : undefined;
    }
    const wrapper = WRAPPERS.get(program);
    if (!wrapper) return undefined;
    const options = parseOptions(args, wrapper.valued, true);
    if (program === "command" && options.has("v", "V")) {
      return this.#run([{ text: "which" }, ...options.operands], scope, input);
    }
    let words = options.operands.slice(wrapper.skip ?? 0);
    if (program === "env") {
      words = [...[options.value("S", "split-string") ?? []].flat().flatMap(splitFields), ...words];
    }
    while (/^(\w+=|-$)/.test(words[0]?.text ?? "")) {
      this.#steered = STEERING_VARIABLE.test(words.shift()?.text.split("=")[0] ?? "") ||
        this.#steered;
    }
    if (words.length === 0) return this.#run([{ text: "true" }], scope, input);
    if (program === "xargs") {
      const mark = options.value("I")?.text;
      const items = input.flatMap(splitFields);
      const filled = (word: Arg) =>
        word.text === mark ? items : [{
          ...word,
          text: word.text.replaceAll(mark ?? "\0", () => items[0]?.text || "$unknown"),
        }];
      words = mark ? words.flatMap(filled) : [...words, ...items];
    }
    const folder = program === "env" || program === "sudo"
      ? options.value(program === "env" ? "C" : "D", "chdir")
      : undefined;
    return this.#run(
      words,
      folder ? { ...scope, cwd: resolve(scope.cwd ?? "/", folder.text) } : scope,
      input,
    );
  }

  #describe(program: string, words: Arg[], scope: ShellScope, input: Arg[]): Arg[] {
    const args = this.#located(words.slice(1), scope);
    const cwd = scope.cwd ?? this.surroundings.cwd;
    const command = this.#add(words);
    if (program === "cd" || program === "pushd" || program === "popd") {
      command.readOnly = true;
      this.#changeFolder(program === "popd" ? UNKNOWN[0] : parseOptions(args).operands[0], scope);
      return UNKNOWN;
    }
    if (program === "find") {
      const find = parseFind(args);
      command.readOnly = !find.deletes && find.writes.length === 0;
      command.writes.push(...targets(find.writes, cwd));
      if (find.deletes) command.removes.push(...targets(find.found, cwd, { recursive: true }));
      for (const run of find.runs) this.#run(run, fork(scope), UNKNOWN);
      return find.runs.length > 0 ? UNKNOWN : find.found;
    }
    if (cwd !== this.surroundings.cwd) command.movedTo = cwd;
    describeProgram(program, { args, cwd, command });
    return printedBy(program, words.slice(1), scope, input);
  }

  #changeFolder(to: Arg | undefined, scope: ShellScope): void {
    const { text, unknown, glob } = to ?? { text: this.surroundings.home };
    const from = scope.cwd;
    const next = unknown || glob || text === "-" ? undefined : resolve(from ?? "/", text);
    scope.cwd = next;
    if (!next || this.surroundings.isFolder(next)) return;
    const made = this.commands.some(({ name, writes }) =>
      name === "mktemp" ||
      (name === "mkdir" &&
        writes.some(({ cwd, text }) => `${resolve(cwd, text)}/`.startsWith(`${next}/`)))
    );
    if (!made) this.#beforeFailedCd ??= from;
  }
}

function printedBy(program: string, args: Arg[], { cwd }: ShellScope, input: Arg[]): Arg[] {
  switch (program) {
    case "echo":
    case "printf": {
      const shown = args.filter(({ text }) => !/^(-[neE]+|%s(\\[n0])?)$/.test(text));
      const text = texts(shown).join(" ").replaceAll("\\n", "\n");
      return [{ text, unknown: shown.some(({ unknown }) => unknown) }];
    }
    case "pwd":
      return cwd ? [{ text: cwd }] : UNKNOWN;
    case "which":
    case "realpath":
      return args.length === 1 ? args : UNKNOWN;
    case "mktemp":
      return args.every(({ text }) => /^-[dqt]+$/.test(text))
        ? [{ text: "/tmp/tmp.XXXXXXXXXX" }]
        : UNKNOWN;
    case "cat":
    case "sort":
      return args.length === 0 ? input : UNKNOWN;
    default:
      return UNKNOWN;
  }
}
