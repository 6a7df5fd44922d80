/** A word after the expansions that can be worked out without running anything. */
export interface Arg {
  text: string;
  glob?: boolean;
  /** Part of it is known only at run time, and is left out of `text`. */
  unknown?: boolean;
  /** It stands for what `find` prints with these arguments. */
  find?: string[];
}

export interface Target extends Arg {
  cwd: string;
  /** For a removal: folders go too. For a write: everything below is changed. */
  recursive?: boolean;
  /** For a write: what the file held is kept. */
  append?: boolean;
  /** For a write: if it is a folder, these names inside it are what is written. */
  names?: string[];
}

/** What git could destroy. Only the repository can say whether it would. */
export type GitRisk =
  & { cwd: string }
  & (
    | { kind: "discard"; paths: string[] }
    | { kind: "clean"; args: string[] }
    | { kind: "drop-stash"; stash?: string }
    /** `ref` is moved to `to`, or deleted. */
    | { kind: "move-ref"; ref: string; to?: string }
    | { kind: "rewrite"; what: string }
  );

export interface SimpleCommand {
  words: string[];
  name: string;
  readOnly: boolean;
  writesGit: boolean;
  needsNetwork: boolean;
  usesProxy?: boolean;
  harm?: string;
  /** Its folder, if the line has changed that. */
  movedTo?: string;
  reads: Target[];
  writes: Target[];
  removes: Target[];
  gitRisks: GitRisk[];
}

export interface Analysis {
  commands: SimpleCommand[];
  /** Why some of the line could not be read. */
  unparsed?: string;
}

/** What the describer of one program gets. It records what it finds in `command`. */
export interface ProgramCall {
  args: Arg[];
  cwd: string;
  command: SimpleCommand;
}

export function targets(
  args: Arg[],
  cwd: string,
  how?: Pick<Target, "recursive" | "append" | "names">,
): Target[] {
  const found: Target[] = [];
  for (const { text, glob, unknown, find } of args) {
    if (!unknown && (text === "-" || text === "")) continue;
    // Spelled out: in code compiled ahead of time, a spread costs more than the rest of this.
    found.push({
      text,
      glob,
      unknown,
      find,
      cwd,
      recursive: how?.recursive,
      append: how?.append,
      names: how?.names,
    });
  }
  return found;
}

export const texts = (args: Arg[]): string[] => args.map((arg) => arg.text);
