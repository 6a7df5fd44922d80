// Seatbelt cannot run here. This reads a profile by its rules of precedence, as far as they are known.

/** Throws if the parentheses or quotes do not match. */
function parse(profile) {
  const open = [[]];
  for (const [token] of profile.matchAll(/#"[^"]*"|"(?:[^"\\]|\\.)*"|[()]|[^\s()]+/g)) {
    if (token === "(") open.push([]);
    else if (token === ")") open.at(-2).push(open.pop());
    else if (token.startsWith('#"')) open.at(-1).push(token.slice(2, -1));
    else open.at(-1).push(token.startsWith('"') ? JSON.parse(token) : token);
  }
  if (open.length !== 1) throw new Error("A parenthesis is not closed.");
  return open[0];
}

function matches([kind, ...operands], subject) {
  const [first, second] = operands;
  switch (kind) {
    case "literal":
    case "global-name":
    case "sysctl-name":
      return subject === first;
    case "sysctl-name-prefix":
      return subject.startsWith(first);
    case "subpath":
      return subject === first || subject.startsWith(`${first}/`);
    case "regex":
      return new RegExp(first).test(subject);
    case "require-all":
      return operands.every((filter) => matches(filter, subject));
    case "local":
    case "remote":
      return first === "unix-socket"
        ? matches(second, subject)
        : new RegExp(`^${second.replaceAll("*", "[^:/]+")}$`).test(subject);
    case "extension":
      return false;
    default:
      throw new Error(`Unknown filter: ${kind}`);
  }
}

/** The last rule that matches wins, and those for the very operation come before those with a star. */
export function allowsBy(profile) {
  const rules = parse(profile);
  return (operation, subject) => {
    for (const name of [operation, operation.replace(/-\w+$/, "*"), "default"]) {
      const decisive = rules.findLast((rule) => {
        const filters = rule.filter(Array.isArray);
        return rule.includes(name) &&
          (filters.length === 0 || filters.some((filter) => matches(filter, subject)));
      });
      if (decisive) return decisive[0] === "allow";
    }
    throw new Error("The profile has no default.");
  };
}
