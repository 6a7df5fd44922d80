import { clip, invalid, listed, stat } from "../../lib/base/mod.ts";
import { describeGoal } from "../../lib/goal/mod.ts";
import { listSessions } from "../../lib/log/mod.ts";
import * as app from "../../lib/session/mod.ts";
import { table } from "../io.ts";
import { patch, undoText } from "../render/changes.ts";
import { reviewCandidates } from "../render/memory.ts";
import { sessionLines } from "../sessions.ts";
import { confirm } from "./approver.ts";
import { runExtensionCommand } from "./extension_commands.ts";
import type { Repl } from "./repl.ts";
import { cache, limits, status } from "./status.ts";

/** What it returns is shown to the user. */
type Handler = (repl: Repl, args: string, signal: AbortSignal) => Promise<string | void> | string | void;

interface SlashCommand {
  name: string;
  alias?: string;
  /** Required, unless it is in brackets. */
  argument?: string;
  help: string;
  run: Handler;
}

const unquoted = (text: string) => text.replace(/^"([^"]*)"$|^“([^”]*)”$|^'([^']*)'$/, "$1$2$3");

const undo: Handler = async ({ session }, args) => {
  const preview = /(^| )--preview\b/.test(args);
  const path = unquoted(args.replace("--preview", "").trim());
  const report = await session.history.undo({
    paths: path ? [path] : [],
    preview,
    lastTurn: session.log.state.changingTurns.at(-1),
  });
  if (!preview) app.tellOfUndo(session, "undo", report);
  const { changed, usage } = session.log.state.lastReceipt ?? {};
  const idle = changed?.length === 0 && Boolean(usage?.input);
  return `${idle ? `The last turn changed nothing.${report.nothing ? "" : " From the one before:"}\n` : ""}${
    undoText(report, "undo", preview)
  }`;
};

const commit: Handler = async (repl, args, signal) => {
  const { session, console } = repl;
  const { style } = console.screen;
  const draft = await app.draftCommit(session, unquoted(args), signal);
  console.say(patch(draft.files, style));
  repl.say(["", draft.message, "", ...draft.warnings.map((warning) => `! ${warning}`)].join("\n").trimEnd());
  return await confirm(console, "Commit?", repl.flags.yes) ? app.commit(session, draft) : "Nothing was committed.";
};

const discard: Handler = async (repl) => {
  const plan = app.planDiscard(repl.session);
  if (plan.paths.length === 0) return "There are no uncommitted changes.";
  repl.say(`This reverts all uncommitted changes, yours too: ${listed(plan.paths, 200)}`);
  if (!await confirm(repl.console, "Discard?", repl.flags.yes)) return "Nothing was discarded.";
  const report = await plan.run();
  app.tellOfUndo(repl.session, "discard", report);
  return `${undoText(report, "discard")}\n/redo brings the files back, unstaged.`;
};

const done: Handler = async (repl, _, signal) => {
  const { result, slept } = await app.finishGoal(repl.session, signal);
  return slept ? `The goal is done. ${slept}` : repl.conclude(result);
};

const jobs: Handler = async ({ session }, args) => {
  const { commands } = session.wiring.executor;
  const [, which] = /^(?:kill|stop)\s*(\d*)$/.exec(args) ?? [];
  if (which !== undefined) {
    await commands.stopJobs([...commands.jobs].filter((_, at) => !which || at + 1 === Number(which)));
  }
  return table([...commands.jobs].map(({ command, artifact }, at) => [String(at + 1), clip(command, 50), artifact])) ||
    "No background jobs.";
};

const help: Handler = (repl) =>
  table([
    ...COMMANDS.map((
      { name, alias, argument, help },
    ) => [[`/${name}`, alias && `/${alias}`, argument].filter(Boolean).join(" "), help]),
    ...[...app.customCommands(repl.session.wiring.project).keys()].map((name) => [`/${name}`, "this project's"]),
    ...[...repl.session.extensions?.commands() ?? []].map(([name, { help }]) => [`/${name}`, help]),
    ["!COMMAND", "run it yourself"],
    ["@PATH", "attach a file"],
    ['@search("words")', "query memory"],
  ].map(([usage = "", what = ""]) => repl.console.screen.columns < 64 ? [`${usage}: ${what}`] : [usage, what]));

export const COMMANDS: SlashCommand[] = [
  {
    name: "goal",
    alias: "g",
    argument: "WORDS",
    help: "work until a check passes",
    run: (repl, words, signal) => repl.send(unquoted(words), { signal, goal: {} }),
  },
  { name: "done", alias: "d", help: "verify the goal and end it", run: done },
  {
    name: "plan",
    alias: "p",
    help: "show the spec and the plan",
    run: ({ session }) => describeGoal(session.goalMode.active),
  },
  {
    name: "answer",
    argument: "TEXT",
    help: "answer the open question",
    run: (repl, text, signal) => (repl.session.goalMode.answer(text), repl.send(text, { signal })),
  },
  {
    name: "check",
    argument: "[COMMAND]",
    help: "show or set the goal's check",
    async run(repl, command, signal) {
      const { goalMode } = repl.session;
      if (!command || !goalMode.active) return goalMode.active.check?.command ?? "The goal has no check yet.";
      return repl.conclude(
        await repl.session.turn(
          signal,
          (limited) => goalMode.setCheck(command, limited).then(() => ({ status: "done" })),
        ),
      );
    },
  },
  {
    name: "abandon",
    help: "leave the goal without a claim",
    run: ({ session: { goalMode } }) =>
      goalMode.active && (goalMode.end(), "Left the goal. Its changes stay; /undo takes them back."),
  },
  { name: "status", alias: "s", help: "mode, drift, tokens, context", run: ({ session }) => status(session) },
  {
    name: "diff",
    help: "show this session's changes",
    run: ({ session, console }) =>
      console.say(
        patch(
          session.history.describe(session.wiring.executor.parts.checkpoints.changedInSession()),
          console.screen.style,
        ) || "No changes.",
      ),
  },
  { name: "undo", argument: "[PATH]", help: "take back the last changes", run: undo },
  {
    name: "redo",
    help: "reverse an undo or a discard",
    async run({ session }) {
      const report = await session.history.redo();
      app.tellOfUndo(session, "redo", report);
      return undoText(report, "redo");
    },
  },
  { name: "discard", help: "revert all uncommitted changes", run: discard },
  {
    name: "review",
    help: "have a monitor look for faults",
    run: ({ session }, _, signal) => app.reviewChanges(session, signal),
  },
  { name: "commit", alias: "c", argument: "[MESSAGE]", help: "commit the agent's changes", run: commit },
  {
    name: "remember",
    argument: "TEXT",
    help: "keep project knowledge",
    run: async ({ session }, text) => `Remembered as ${await app.rememberForUser(session, unquoted(text))}.`,
  },
  { name: "sleep", help: "turn the session into memories", run: ({ session }) => app.sleepOn(session) },
  {
    name: "review-memory",
    help: "accept or reject candidates",
    run: (repl) =>
      reviewCandidates(
        repl.session.wiring.memory.memory,
        repl.session.wiring.project,
        (text) => repl.say(text),
        (prompt) => repl.console.ask(prompt, { fits: (text) => text[0] !== "/" }),
      ),
  },
  {
    name: "sessions",
    help: "list sessions",
    run: ({ session }) => sessionLines(listSessions(session.wiring.stores, 20)),
  },
  { name: "resume", argument: "[ID]", help: "switch to another session", run: (repl, id) => repl.resume(id) },
  {
    name: "compact",
    help: "summarise the history now",
    run: async ({ session }, _, signal) =>
      await session.model.compact(signal, { always: true }) ? undefined : "The history is short already.",
  },
  {
    name: "clear",
    help: "empty the history",
    run: (
      { session },
    ) => (app.clearHistory(session), "Cleared the history, and any goal. Files, memory and undo are as they were."),
  },
  {
    name: "model",
    argument: "[PRESET] [MODEL]",
    help: "show or switch the model",
    run({ session }, args) {
      if (args) app.switchModel(session, args.split(/\s+/));
      return `${session.wiring.provider.model} at ${session.wiring.endpoint}`;
    },
  },
  { name: "cache", help: "hit rate, and what broke it", run: ({ session }) => cache(session) },
  { name: "limits", help: "limits and their use", run: ({ session }) => limits(session) },
  { name: "jobs", argument: "[kill N]", help: "list or stop background jobs", run: jobs },
  {
    name: "panel",
    argument: "KEY|close",
    help: "press a key in an open panel",
    run: ({ session }, key) => session.extensions?.services.press(key) ? undefined : "No extension has a panel open.",
  },
  { name: "help", alias: "h", help: "this list", run: help },
  { name: "quit", alias: "q", help: "leave; the session is saved", run: (repl) => void (repl.quitting = true) },
];

export function runSlash(repl: Repl, typed: string, args: string, signal: AbortSignal): ReturnType<Handler> {
  const name = typed.toLowerCase().replace(/^exit$/, "quit");
  const command = COMMANDS.find((known) => known.name === name || known.alias === name);
  if (command?.argument && command.argument[0] !== "[" && !args) {
    throw invalid(`Usage: /${command.name} ${command.argument}`);
  }
  if (command) return command.run(repl, args, signal);
  const custom = app.customCommands(repl.session.wiring.project).get(name);
  if (custom) return repl.send(custom(args), { signal });
  if (repl.session.extensions?.commands().has(name)) return runExtensionCommand(repl, name, args, signal);
  if (args && stat(`/${typed}`)) return repl.send(`/${typed} ${args}`, { signal });
  const near = COMMANDS.filter((known) => known.name.startsWith(name.slice(0, 2))).map((known) => `/${known.name}`);
  throw invalid(
    `There is no /${typed}. ${near.length > 0 ? `Did you mean ${near.join(" or ")}?` : "/help lists the commands."}`,
  );
}
