import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/**
 * Plain Python that knows only the protocol. `on(frame)` is the body's, and so are the frames
 * before the loop.
 */
export const python = (body) =>
  `import json, os, sys, time
def send(type, **fields): print(json.dumps({"type": type, **fields}), end="\\r\\n", flush=True)
def tool(name, **fields): send("register_tool", name=name, schema={"type": "object"}, **fields)
def result(frame, text): send("tool_result", id=frame["id"], content=[{"type": "text", "text": text}])
def request(type, **fields):
    send(type, id="r", **fields)
    return next(frame for frame in map(json.loads, sys.stdin) if frame.get("id") == "r")
def on(frame): pass
${body}
for line in sys.stdin:
    frame = json.loads(line)
    if frame["type"] == "shutdown": break
    if frame["type"] == "hello_ack": ack = frame
    on(frame)
`;

export const HELLO = 'send("hello", name="any", version="1")\n';

/** Writes an extension, by default where Terra finds the user's, and returns its folder. */
export function install(
  project,
  name,
  body,
  { under = join(project.home, ".terra/extensions"), kind = "extension", ...manifest } = {},
) {
  const folder = join(under, name);
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, `${kind}.json`),
    JSON.stringify({ name, exec: PYTHON, args: ["main.py"], ...manifest }),
  );
  writeFileSync(join(folder, "main.py"), python(body));
  return folder;
}

// The interpreter itself: a version manager's shim is slow, and needs its own HOME.
const PYTHON = Bun.spawnSync(["python3", "-c", "import sys; print(sys.executable)"]).stdout
  .toString().trim();
