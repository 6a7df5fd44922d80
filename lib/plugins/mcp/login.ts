import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { clip, codeOf, invalid, Masker, TerraError } from "../../base/mod.ts";
import type { McpSettings, Places } from "../../config/mod.ts";
import { McpLink } from "./client.ts";
import { SignIn } from "./sign_in.ts";

const PATIENCE_MINUTES = 5;

/**
 * Where the browser comes back to. Only an answer that `isOurs` counts: any page can call a port on
 * loopback.
 */
function callbackServer(port: number, isOurs: (state: string | null) => boolean) {
  const { promise: answer, resolve, reject } = Promise.withResolvers<URLSearchParams>();
  try {
    const server = Bun.serve({
      hostname: "127.0.0.1",
      port,
      fetch(request) {
        const { searchParams } = new URL(request.url);
        if (!isOurs(searchParams.get("state"))) {
          return new Response("That is not this sign-in.", { status: 400 });
        }
        resolve(searchParams);
        return new Response("Terra has the answer. You can close this page.");
      },
    });
    const late = new TerraError(`Nobody signed in within ${PATIENCE_MINUTES} minutes. Try again.`);
    const timer = setTimeout(reject, PATIENCE_MINUTES * 60_000, late);
    const close = () => (clearTimeout(timer), server.stop(true));
    return {
      url: `http://127.0.0.1:${server.port}/callback`,
      answer,
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    throw codeOf(error) === "EADDRINUSE"
      ? invalid(`Port ${port} is in use. Free it, or change callback_port.`)
      : error;
  }
}

/**
 * Signs in through the user's browser, to which `show` leads. Returns false if the server asks for
 * no sign-in.
 */
export async function login(
  settings: McpSettings,
  places: Places,
  show: (url: URL) => void,
): Promise<boolean> {
  await using callback = callbackServer(
    settings.callback_port ?? 0,
    (state) => state === signIn.state(),
  );
  const masker = new Masker(process.env);
  const signIn: SignIn = SignIn.begin(places.terraHome, settings, masker, callback.url);
  const link = new McpLink(settings, places.workspace, masker, signIn);
  const failed = (error: unknown) =>
    new TerraError(masker.mask(`Could not sign in: ${link.describe(error)}`));
  try {
    await link.connect(!settings.sse).catch((error) => {
      if (!signIn.authorizationUrl) throw failed(error);
    });
    const { authorizationUrl } = signIn;
    if (!authorizationUrl || link.transport instanceof StdioClientTransport) return false;
    if (!/^https?:$/.test(authorizationUrl.protocol)) {
      throw failed("the server's address for it is no web page");
    }
    show(authorizationUrl);
    const answer = await callback.answer;
    if (answer.has("error")) {
      throw failed(clip(answer.get("error_description") ?? answer.get("error") ?? "", 300));
    }
    await link.transport.finishAuth(answer).catch((error) => Promise.reject(failed(error)));
    return true;
  } finally {
    link.stop();
  }
}
