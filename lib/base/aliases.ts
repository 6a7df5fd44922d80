type Arguments = Record<string, unknown>;

/** Other names of each argument. */
type Aliases = Record<string, readonly string[]>;

export const PATH_ALIASES = [
  "file_path",
  "filePath",
  "file",
  "filename",
  "absolute_path",
  "dir_path",
  "directory",
];

export const BASH_ALIASES = {
  command: ["cmd"],
  cwd: ["workdir", "directory", "dir_path"],
  background: ["run_in_background", "is_background"],
};

/** Remarks for a human reader, which other agents ask for. They change nothing. */
const REMARKS = new Set(["description", "explanation", "justification"]);

/** A tool's `translate`. A name that is given twice stays as it came, and so is refused. */
export const renaming = (aliases: Aliases = {}) => (given: Arguments): Arguments => {
  const renamed = new Map(
    Object.entries(given).filter(([name, value]) => value !== null && !REMARKS.has(name)),
  );
  for (const [own, others] of Object.entries(aliases)) {
    const other = others.find((name) => renamed.has(name));
    if (other === undefined || renamed.has(own)) continue;
    renamed.set(own, renamed.get(other));
    renamed.delete(other);
  }
  return Object.fromEntries(renamed);
};
