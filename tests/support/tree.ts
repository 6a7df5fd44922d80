import * as fs from "node:fs";

/**
 * Every path below `dir` with its kind, mode and bytes. Names are Latin-1, so that any bytes fit.
 */
export function treeOf(dir, prefix = "", found = {}) {
  for (const name of fs.readdirSync(Buffer.from(`${dir}/${prefix}`, "latin1"), "latin1")) {
    if (name === ".git" || name === ".terra") continue;
    const path = Buffer.from(`${dir}/${prefix}${name}`, "latin1");
    const info = fs.lstatSync(path);
    const mode = (info.mode & 0o777).toString(8);
    found[prefix + name] = info.isSymbolicLink()
      ? `link ${fs.readlinkSync(path)}`
      : info.isFile()
      ? `${mode} ${fs.readFileSync(path, "latin1")}`
      : `folder ${mode}`;
    if (info.isDirectory()) treeOf(dir, `${prefix}${name}/`, found);
  }
  return found;
}
