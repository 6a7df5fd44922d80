import { Terminal } from "@xterm/headless";
import { TERRA, until } from "./project.ts";

/** The compiled binary on a pseudo-terminal. */
export function openTerminal(
  project,
  args,
  { cols = 100, cwd = "", env = {}, program = TERRA } = {},
) {
  const drawn = new Terminal({ cols, rows: 40, allowProposedApi: true, scrollback: 5000 });
  let output = "";
  let seen = 0;
  const decoder = new TextDecoder();
  const child = Bun.spawn([program, ...args], {
    cwd: project.path(cwd),
    env: { ...project.env, TERM: "xterm", ...env },
    terminal: {
      cols,
      rows: 40,
      data: (_, bytes) => {
        output += decoder.decode(bytes, { stream: true });
        drawn.write(bytes.slice());
      },
    },
  });
  const text = () => Bun.stripANSI(output).replaceAll("\r", "");
  const terminal = {
    text,
    raw: () => output,
    /** The scrollback and the screen, as a terminal has drawn them. */
    screen() {
      const { active } = drawn.buffer;
      return Array.from(
        { length: active.length },
        (_, row) => active.getLine(row).translateToString(true).trimEnd(),
      )
        .join("\n").trimEnd();
    },
    shows: (wanted) =>
      until(() => terminal.screen().match(wanted), () => `${wanted} on:\n${terminal.screen()}`),
    exited: child.exited,
    keys: (keys) => child.terminal.write(keys),
    /** Waits for output that came after the last thing seen. */
    async see(wanted) {
      await until(
        () => text().includes(wanted, seen),
        () => `"${wanted}" in:\n${text().slice(seen)}`,
      );
      seen = text().indexOf(wanted, seen) + wanted.length;
    },
    /** Waits for `prompt`, then types a line. */
    async answer(prompt, line) {
      await terminal.see(prompt);
      terminal.keys(line);
      await terminal.see(line.slice(-8));
      terminal.keys("\r");
      await terminal.see("\n");
    },
    [Symbol.dispose]: () => (child.kill("SIGKILL"), child.terminal.close()),
  };
  return terminal;
}
