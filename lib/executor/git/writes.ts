import { resolve } from "node:path";
import { type Masker, stat } from "../../base/mod.ts";
import { type Facts, matchesRule } from "../../caging/mod.ts";
import type { CommandRule } from "../../config/mod.ts";
import type { GitDesk, Guarded } from "../../sandbox/mod.ts";
import type { Workspace } from "../../workspace/mod.ts";
import { type Caller, Stopped } from "../call.ts";
import { partsOfLine, type ShellCommand } from "../command.ts";
import type { Judge } from "../judge.ts";
import { gitDesk } from "./desk.ts";

const withoutIndex = (loss: string) => loss.replace(/stash@\{\d+\}: /, "");

/**
 * The git writes of one running command. The cages judge each as if it were a line of its own. What
 * the user has already allowed with the whole line, and what the command itself has made, is no
 * reason to ask again.
 */
export class GitWrites {
  readonly #started = Date.now();
  readonly #refusals = new Set<string>();
  #oldStashes: string | undefined;

  constructor(
    private readonly parts: { judge: Judge; checkout: Workspace; masker: Masker },
    private readonly command: ShellCommand,
    private readonly caller: Caller,
    private readonly signal: AbortSignal,
  ) {}

  get wereMade(): boolean {
    return this.#oldStashes !== undefined;
  }

  deskFor(guarded: Guarded): GitDesk | undefined {
    if (this.command.access.kind === "check" || guarded.gitFolders.length === 0) return undefined;
    const { masker, checkout: { git, policy } } = this.parts;
    const isUsers = this.command.access.kind === "commit";
    const onRefusal = (reason: string) => this.#refusals.add(reason);
    return gitDesk({
      git,
      policy,
      guarded,
      masker,
      isUsers,
      judge: (line) => this.#refusalOf(line),
      onRefusal,
    });
  }

  /** A script may have hidden what its `git` said. */
  refusalsMissingFrom(output: string): string[] {
    return [...this.#refusals].filter((reason) => !output.includes(reason)).map((reason) =>
      `Sandbox: ${reason}`
    );
  }

  async #refusalOf(line: string): Promise<string | undefined> {
    const { parts: { judge, checkout }, signal, command: { tool, background, access } } = this;
    this.#oldStashes ??= checkout.git.ask(["stash", "list"]) ?? "";
    if (access.kind === "commit") return undefined;
    const action = { kind: "shell", command: line } as const;
    const subject = line.replace(/^cd .*? && (?=git )/s, "");
    const caller = background ? { ...this.caller, unattended: true } : this.caller;
    const call = judge.masked({
      id: "git",
      author: "agent",
      tool,
      input: action,
      action,
      subject,
      caller,
      signal,
    });
    try {
      await judge.askUser(call, await judge.consultCages(call, (facts) => this.#amended(facts)));
    } catch (error) {
      if (error instanceof Stopped) return error.message;
      throw error;
    }
  }

  #amended(facts: Facts): Facts {
    const judged = partsOfLine(this.command);
    const allowed = new Set(
      judged.flatMap(({ discards, losses }) => [...discards, ...losses]).map(withoutIndex),
    );
    const changedAt = (path: string) =>
      stat(resolve(this.parts.checkout.policy.workspace, path))?.ctimeMs ?? 0;
    const isOwnEdit = (path: string) =>
      !this.command.background && changedAt(path) >= this.#started;
    const isOwnStash = (loss: string) =>
      loss.startsWith("the stash") &&
      !this.#oldStashes?.includes(withoutIndex(loss).slice('the stash "'.length, -1));
    const wasAsked = ({ match }: CommandRule) =>
      judged.some(({ words }) => matchesRule(match, words, true));
    return {
      ...facts,
      commands: facts.commands?.map((command) => ({
        ...command,
        discards: command.discards.filter((path) => !allowed.has(path) && !isOwnEdit(path)),
        losses: command.losses.filter((loss) =>
          !allowed.has(withoutIndex(loss)) && !isOwnStash(loss)
        ),
      })),
      rules: facts.rules.filter((rule) => rule.verdict !== "ask" || !wasAsked(rule)),
      approval: "auto",
      // It has the network that the command has, and no more.
      network: true,
      goal: undefined,
    };
  }
}
