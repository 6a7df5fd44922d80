// A chat that is a small HTTP service. To make it yours, put your platform's API in its place.
//
//   curl -H "Authorization: Bearer $TOKEN" 127.0.0.1:7318 -d '{"user":"me","text":"/start CODE"}'   says something
//   curl -H "Authorization: Bearer $TOKEN" 127.0.0.1:7318 -d '{"user":"me","ask":"3","key":"approve"}'   answers an ask
//   curl -H "Authorization: Bearer $TOKEN" 127.0.0.1:7318                                           takes what Terra has said
import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const digest = (text) => createHash("sha256").update(text).digest();

/** `settings` gives the port and the token. */
export function webChat(settings) {
  const unread = [];
  let server;

  function post(command) {
    unread.push(command);
    return { message_id: randomUUID() };
  }

  function hear(host, { user, group, text, ask, key }) {
    if (typeof user !== "string") throw new Error('Name the "user".');
    if (ask) return host.emit({ type: "answer", ask_id: ask, key, user_id: user });
    const chat = { chat_id: group ?? user, chat_kind: group ? "group" : "dm" };
    host.emit({ type: "message", id: randomUUID(), ...chat, user_id: user, text });
  }

  return {
    name: "__NAME__",
    version: "0.1.0",
    capabilities: { max_text_len: 4000, features: ["message_ids", "chat_kinds", "asks"] },
    commands: { send: post, ask: post, ask_close: post },
    async connect(host) {
      const { port, token } = await settings();
      server = createServer(async (request, response) => {
        if (
          !timingSafeEqual(digest(request.headers.authorization ?? ""), digest(`Bearer ${token}`))
        ) {
          return response.writeHead(401).end();
        }
        try {
          if (request.method === "POST") hear(host, await json(request));
          response.end(request.method === "GET" ? `${JSON.stringify(unread.splice(0))}\n` : "");
        } catch (error) {
          response.writeHead(400).end(`${error.message}\n`);
        }
      });
      await once(server.listen(port, "127.0.0.1"), "listening");
      return { username: `http://127.0.0.1:${server.address().port}` };
    },
    stop() {
      server?.close();
      server?.closeAllConnections();
    },
  };
}
