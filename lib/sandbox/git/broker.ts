import { createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import * as z from "zod";
import { messageOf, TerraError } from "../../base/mod.ts";
import type { Git } from "../../git/mod.ts";
import type { GitCall, GitDesk, GitWrite } from "../confinement.ts";
import { GIT_TOKEN } from "../environment.ts";
import { listening } from "../helper/relay.ts";
import { messagesOf, RUN_IT_YOURSELF, send } from "../helper/wire.ts";
import type { Scratch } from "../scratch.ts";
import { carry, type Started } from "./carry.ts";
import { type GitPrograms, writeGuards, writeShim } from "./scripts.ts";

const MOST_AT_ONCE = 32;
/** What git tells the programs that it starts. */
const FOR_PROGRAMS =
  /^GIT_(INDEX_FILE|PREFIX|DIR|WORK_TREE|REFLOG_ACTION|PROTOCOL|(AUTHOR|COMMITTER)_\w+)$/;

const text = z.string().refine((value) => !value.includes("\0"));
const request = z.object({
  kind: z.enum(["git", "confined", "configured"]),
  args: z.array(text),
  cwd: text.startsWith("/"),
  env: z.record(text, text),
});

export interface Program {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  privileged?: boolean;
}

/** A running command that may ask for git writes. */
export interface Patron {
  desk: GitDesk;
  gitFolders: readonly string[];
  /** What its sandbox gives a program that can be trusted with `.git`. */
  safeEnv: Record<string, string>;
  /** Starts a program in a sandbox like the command's own. */
  start(program: Program): Started;
}

/**
 * With `write`, the token is held by a git that Terra started, for the call that `env` came with.
 */
interface Holding {
  patron: Patron;
  running: Set<Started>;
  /** Each write, until it has been cleaned up after. */
  writes: Promise<unknown>[];
  write?: { programs: GitWrite["programs"]; env: Record<string, string> };
}

/**
 * No command can write `.git`. The `git` on its PATH brings each write here, and Terra runs it in a
 * sandbox where git can. The hooks and filters that git starts come back here, and run in a sandbox
 * where they cannot.
 */
export class GitBroker {
  readonly #holdings = new Map<string, Holding>();
  #hasGuards = false;

  private constructor(
    private readonly server: Server,
    private readonly folder: string,
    private readonly programs: GitPrograms,
  ) {
    server.on("connection", (socket) => {
      const fail = (error: unknown) => this.#say(socket, messageOf(error)).then(() => 128);
      this.#serve(socket.on("error", () => {})).catch(fail).then((exit) => send(socket, { exit }))
        .then(() => socket.end());
    });
  }

  static async open(scratch: Scratch, git: Git): Promise<GitBroker> {
    if (!git.program) throw new TerraError("git is not installed");
    const programs = {
      git: git.program,
      execPath: () => git.ask(["--exec-path"])?.trim() ?? "",
      helper: scratch.helper(),
      seen: scratch.seen(scratch.shared),
    };
    writeShim(scratch.shared, programs);
    const server = await listening(createServer(), { path: join(scratch.shared, "git.sock") });
    return new GitBroker(server, scratch.shared, programs);
  }

  /** Lets the command with this token ask. `dismiss` stops all that it has asked for. */
  admit(token: string, patron: Patron): { dismiss(): Promise<unknown> } {
    const running = new Set<Started>();
    const writes: Holding["writes"] = [];
    this.#holdings.set(token, { patron, running, writes });
    const dismiss = () => {
      this.#holdings.delete(token);
      for (const { kill } of running) kill();
      return Promise.allSettled([...[...running].map(({ exited }) => exited), ...writes]);
    };
    return { dismiss };
  }

  #say(socket: Socket, words: string): Promise<unknown> {
    return send(socket, { err: Buffer.from(`terra: ${words}\n`).toString("base64") });
  }

  /** Returns the exit status. */
  async #serve(socket: Socket): Promise<number> {
    const messages = messagesOf(socket);
    const { kind, ...call } = request.parse((await messages.next()).value);
    const token = call.env[GIT_TOKEN] ?? "";
    const holding = this.#holdings.get(token);
    if (!holding) return RUN_IT_YOURSELF;
    if (holding.running.size >= MOST_AT_ONCE) {
      throw new TerraError(`more than ${MOST_AT_ONCE} git commands run at once.`);
    }
    const line = { socket, messages, running: holding.running };
    if (holding.write) {
      const program = unprivileged(kind, call, holding.write);
      return (await carry(() => holding.patron.start(program), line, true)).code;
    }

    const write = await holding.patron.desk(call);
    if (write === "unprivileged") return RUN_IT_YOURSELF;
    if (write === "done") return 0;
    if ("refusal" in write) throw new TerraError(write.refusal);
    if (!this.#holdings.has(token)) throw new TerraError("the command has ended.");
    const inner = crypto.randomUUID();
    this.#holdings.set(inner, { ...holding, write: { programs: write.programs, env: call.env } });
    try {
      const program = this.#privileged(write, holding.patron, inner);
      const ended = carry(() => holding.patron.start(program), line, write.takesInput)
        .then(({ code, said }) => ({ code, word: write.afterwards(code, said) }));
      holding.writes.push(ended);
      const { code, word } = await ended;
      if (word) await this.#say(socket, word);
      return code;
    } finally {
      this.#holdings.delete(inner);
    }
  }

  #privileged(
    { args, cwd, env, programs }: GitWrite,
    { safeEnv, gitFolders }: Patron,
    token: string,
  ): Program {
    const { seen } = this.programs;
    if (!this.#hasGuards) {
      writeGuards(this.folder, this.programs);
      this.#hasGuards = true;
    }
    const standIns = [...programs.keys()].map((key) =>
      `${key}=${seen}/configured ${placeholdersOf(key)}`
    );
    const settings = [`core.hooksPath=${seen}/hooks`, ...standIns].flatMap((
      setting,
    ) => ["-c", setting]);
    const own = {
      [GIT_TOKEN]: token,
      GIT_EXEC_PATH: `${seen}/core`,
      TERRA_GIT_FOLDERS: gitFolders.join("\n"),
    };
    return {
      argv: [`${seen}/core/git`, ...settings, ...args],
      cwd,
      env: { ...safeEnv, ...env, ...own },
      privileged: true,
    };
  }

  close(): void {
    this.server.close();
  }
}

/**
 * The key as hex, since git would read a `%` or a quote in it, and then what git fills in for such
 * a program.
 */
function placeholdersOf(key: string): string {
  const filled = {
    filter: key.endsWith(".process") ? "" : "%f",
    merge: "%O %A %B %L %P",
  }[key.split(".")[0] ?? ""];
  return `${Buffer.from(key).toString("hex")} ${filled ?? ""}`;
}

/** A hook or a configured program, with the environment of the command that called git. */
function unprivileged(
  kind: string,
  { args, cwd, env }: GitCall,
  write: NonNullable<Holding["write"]>,
): Program {
  const fromGit = Object.entries(env).filter(([name]) => FOR_PROGRAMS.test(name));
  const both = { ...write.env, ...Object.fromEntries(fromGit) };
  if (kind !== "configured") return { argv: args, cwd, env: both };
  const [key = "", ...rest] = args;
  return {
    argv: [
      "/bin/sh",
      "-c",
      write.programs.get(Buffer.from(key, "hex").toString()) ?? "exit 1",
      "sh",
      ...rest,
    ],
    cwd,
    env: both,
  };
}
