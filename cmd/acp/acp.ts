import { isAbsolute } from "node:path";
import {
  agent,
  type AgentContext,
  type McpServer,
  methods,
  ndJsonStream,
  RequestError,
} from "@agentclientprotocol/sdk";
import { checked, httpUrl, invalid, messageOf, statusOf } from "../../lib/base/mod.ts";
import { Repository, type TerraOptions } from "../../lib/repository/mod.ts";
import { lacksProvider, Terra } from "../../lib/session/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { onExit, write } from "../cli/io.ts";
import { interruption } from "../cli/signals.ts";
import { EditorSession } from "./editor_session.ts";

const CAPABILITIES = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { list: {}, close: {} },
};

const byName = (pairs: { name: string; value: string }[]) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

function serversOf(given: McpServer[]): TerraOptions["servers"] {
  const usual = { args: [], env: {}, headers: {}, start_timeout_s: 10, timeout_s: 60 };
  return Object.fromEntries(given.map((server) => {
    const own = "command" in server
      ? { command: server.command, args: server.args, env: byName(server.env) }
      : {
        url: checked(httpUrl, server.url, server.name),
        headers: byName(server.headers),
        sse: server.type === "sse",
      };
    return [server.name, { ...usual, ...own }];
  }));
}

/** An editor shows an error's message, and may hide its data. */
function asRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  if (lacksProvider(error)) {
    return new RequestError(
      -32000,
      "No provider is set up. Run terra in a terminal, and pick one.",
    );
  }
  return new RequestError(statusOf(error) === "invalid" ? -32602 : -32603, messageOf(error));
}

const answering =
  <Context, Response>(handle: (context: Context) => Response | Promise<Response>) =>
  async (context: Context) => {
    try {
      return await handle(context);
    } catch (error) {
      throw asRequestError(error);
    }
  };

const notFound = (id: string) => new RequestError(-32002, `There is no session ${id}.`);

/** Serves one editor on the standard streams, until it closes them. */
export async function acp(version: string, flags: CommonFlags): Promise<void> {
  const terra = new Terra(terraOptions(flags));
  const sessions = new Map<string, EditorSession>();
  onExit(() => sessions.forEach((session) => session.kill()));

  function sessionOf({ sessionId }: { sessionId: string }): EditorSession {
    const session = sessions.get(sessionId);
    if (!session) throw notFound(sessionId);
    return session;
  }

  async function close(id: string): Promise<void> {
    await sessions.get(id)?.close();
    sessions.delete(id);
  }

  async function open(
    client: AgentContext,
    params: { cwd: string; mcpServers: McpServer[]; sessionId?: string },
  ) {
    const { cwd: folder, mcpServers, sessionId } = params;
    if (!isAbsolute(folder)) throw invalid("cwd must be an absolute path.");
    const repository = new Repository({ ...terra.options, folder, servers: serversOf(mcpServers) });
    if (sessionId !== undefined) {
      await close(sessionId);
      if (!repository.sessions().some(({ id }) => id === sessionId)) {
        throw notFound(sessionId);
      }
    }
    const session = await EditorSession.open(terra, repository, client, sessionId);
    sessions.set(session.id, session);
    return session;
  }

  const { initialize, session: named } = methods.agent;
  const app = agent({ name: "terra" })
    .onRequest(initialize, () => ({
      protocolVersion: 1,
      agentInfo: { name: "terra", title: "Terra", version },
      agentCapabilities: CAPABILITIES,
    }))
    .onRequest(
      named.new,
      answering(async ({ client, params }) => {
        const { id, modes } = await open(client, params);
        return { sessionId: id, modes };
      }),
    )
    .onRequest(
      named.load,
      answering(async ({ client, params }) => {
        const session = await open(client, params);
        await session.replay();
        return { modes: session.modes };
      }),
    )
    .onRequest(
      named.list,
      answering(({ params }) => {
        const repository = new Repository({ folder: params.cwd ?? undefined });
        const cwd = params.cwd ?? repository.places.cwd;
        const found = repository.sessions(200);
        return {
          sessions: found.map(({ id, title, updated }) => ({
            sessionId: id,
            cwd,
            title,
            updatedAt: updated,
          })),
        };
      }),
    )
    .onRequest(named.close, answering(({ params }) => close(params.sessionId)))
    .onRequest(named.setMode, answering(({ params }) => sessionOf(params).setMode(params.modeId)))
    .onRequest(
      named.prompt,
      answering(({ params, signal }) => sessionOf(params).prompt(params.prompt, signal)),
    )
    .onNotification(named.cancel, ({ params }) => sessions.get(params.sessionId)?.cancel());

  const output = new WritableStream<Uint8Array>({
    write: (bytes) => write(process.stdout, Buffer.from(bytes).toString()),
  });
  const connection = app.connect(ndJsonStream(output, Bun.stdin.stream()));
  interruption().addEventListener("abort", () => connection.close());
  await connection.closed;
  await Promise.all([...sessions.keys()].map(close));
}
