import type { AnyTool, Executor } from "../../../executor/mod.ts";
import { listSessions, readTranscript, sessionFile, type SessionLog } from "../../../log/mod.ts";
import type { FromExtension, Of, ToExtension } from "../wire/mod.ts";
import type { HostServices, RunningExtension } from "./extension.ts";
import { terraNameOf } from "./names.ts";

const MOST_SESSIONS = 200;

interface RequestParts {
  executor: Executor;
  /** Those that an extension may call. */
  tools: readonly AnyTool[];
  log: SessionLog;
  stores: string;
  projectId: string;
}

function* spokenIn(file: string): Generator<{ role: string; text: string }> {
  for (const { role, text } of readTranscript(file)) {
    if (role !== "tool") yield { role: role === "agent" ? "assistant" : role, text };
  }
}

/** The session's side of an extension's own requests. */
export class ExtensionRequests {
  /** The running turn's signal. */
  #turn: AbortSignal | undefined;
  readonly #calls = new Set<Promise<unknown>>();
  readonly #logs = new Map<string, SessionLog>();

  constructor(private readonly parts: RequestParts) {}

  /**
   * Lets extensions act while `work` runs. Their calls end with it, so that its receipt and its
   * undo hold them all.
   */
  async during<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const over = new AbortController();
    this.#turn = AbortSignal.any([signal, over.signal]);
    try {
      return await work();
    } finally {
      this.#turn = undefined;
      over.abort();
      await Promise.allSettled(this.#calls);
    }
  }

  async answer(
    request: Parameters<HostServices["answer"]>[0],
    from: RunningExtension,
  ): Promise<ToExtension> {
    const { id } = request;
    const { stores, projectId } = this.parts;
    const messagesOf = (session: string) => [...spokenIn(sessionFile(stores, session).file)];
    if (request.type === "read_session") {
      return { type: "session_data", id, messages: messagesOf(request.session_id) };
    }
    if (request.type === "list_sessions") {
      const ours = !request.project_id || request.project_id === projectId;
      const sessions = listSessions(stores, ours ? MOST_SESSIONS : 0).map((
        { id, title, updated },
      ) => (
        {
          session_id: id,
          title,
          messages: messagesOf(id).length,
          mtime: Math.floor(Date.parse(updated) / 1000),
        }
      ));
      return { type: "session_list", id, sessions };
    }
    const running = this.#call(request, from);
    this.#calls.add(running);
    const { text, error } = await running.finally(() => this.#calls.delete(running));
    return { type: "host_tool_result", id, content: [{ type: "text", text }], is_error: error };
  }

  #call({ id, name, args }: Of<FromExtension, "host_tool_call">, from: RunningExtension) {
    const { executor, tools } = this.parts;
    const actor = { name: `ext:${from.name}`, role: "worker" as const };
    const caller = { actor, log: this.#logOf(actor.name), tools, unattended: !this.#turn };
    const call = {
      id: `${actor.name}:${id.slice(0, 40)}`,
      name: terraNameOf(name),
      arguments: JSON.stringify(args),
    };
    const prepared = executor.prepare(call, caller, this.#turn ?? new AbortController().signal);
    if (!this.#turn && prepared.action.kind !== "read") {
      throw new Error("Between turns, an extension may only read.");
    }
    return executor.execute(prepared);
  }

  /** Each extension has its own record of the files that it has read. */
  #logOf(agent: string) {
    const log = this.#logs.get(agent) ?? this.parts.log.child(agent);
    this.#logs.set(agent, log);
    return log;
  }
}
