import { TerraError } from "../../../base/mod.ts";

interface Patience {
  seconds: number;
  signal?: AbortSignal;
  /** While this holds, the peer is waiting for us, and its time does not run out. */
  excused?(): boolean;
}

/** Requests that wait for their replies, which may come in any order. */
export class Pending<Reply> {
  readonly #open = new Map<string, PromiseWithResolvers<Reply>>();
  /**
   * Never used again, even by another process: a chat's old button still carries its question's id.
   */
  readonly #prefix = crypto.randomUUID().slice(0, 8);
  #next = 1;
  #ended: string | undefined;

  constructor(private readonly peer: string) {}

  /** Calls `send` with a new id, and waits for the reply that carries it. */
  async ask(send: (id: string) => void, { seconds, signal, excused }: Patience): Promise<Reply> {
    if (this.#ended) throw new TerraError(this.#ended);
    signal?.throwIfAborted();
    const id = `${this.#prefix}-${this.#next++}`;
    const reply = {} as PromiseWithResolvers<Reply>;
    reply.promise = new Promise((resolve, reject) => Object.assign(reply, { resolve, reject }));
    const late = () =>
      excused?.() ||
      reply.reject(new TerraError(`${this.peer} did not answer within ${seconds} s.`));
    const timer = setInterval(late, seconds * 1000);
    const abort = () => reply.reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    this.#open.set(id, reply);
    try {
      send(id);
      return await reply.promise;
    } finally {
      clearInterval(timer);
      signal?.removeEventListener("abort", abort);
      this.#open.delete(id);
    }
  }

  settle(id: string, reply: Reply): void {
    this.#open.get(id)?.resolve(reply);
  }

  fail(id: string, reason: string): void {
    this.#open.get(id)?.reject(new TerraError(`${this.peer} ${reason}.`));
  }

  /** Fails the open requests and all later ones. */
  end(reason: string): void {
    this.#ended ??= reason;
    for (const { reject } of this.#open.values()) reject(new TerraError(reason));
  }
}
