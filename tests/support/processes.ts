import { readdirSync, readFileSync, readlinkSync } from "node:fs";

function describeProcess(pid) {
  try {
    const line = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
    return [{ pid: Number(pid), line, cwd: readlinkSync(`/proc/${pid}/cwd`) }];
  } catch (error) {
    // It has ended, or is another user's.
    if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes(error.code)) return [];
    throw error;
  }
}

/** The processes that run in the project's folders or name them, so never another test's. */
export const processesIn = (project, pattern = /^/) =>
  readdirSync("/proc").filter((name) => /^\d+$/.test(name)).flatMap(describeProcess)
    .filter(({ line, cwd }) => `${cwd} ${line}`.includes(project.base) && pattern.test(line));

export const isSleeping = (project) => processesIn(project, /^sleep \d+$/).length > 0;
