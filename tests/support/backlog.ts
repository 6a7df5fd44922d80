import { mockEndpoint, textOf } from "./mock.ts";
import { say } from "./project.ts";

/** A model that plays, for each task, the replies whose key its words contain. */
export function modelFor(plays, options?) {
  return mockEndpoint((request) => {
    const key = Object.keys(plays).findLast((words) => textOf(request).includes(words));
    const since = request.messages.findLastIndex(({ role, content }) =>
      role === "user" && content.includes(key)
    );
    const reply = plays[key][
      request.messages.slice(since).filter(({ role }) => role === "assistant").length
    ] ??
      say("Done.");
    return typeof reply === "function" ? reply(request) : reply;
  }, options);
}

export function backlogOf(project, env = {}) {
  const terra = (...args) => project.terra(...args, { env });
  return {
    terra,
    add: async (...args) => (await terra("tasks", "add", "--as-json", ...args)).json.id,
    work: (...args) => terra("work", "--until-empty", ...args),
    show: async (id) => (await terra("tasks", "show", id, "--as-json")).json,
    list: async () => (await terra("tasks", "list", "--as-json")).json,
    merge: (...args) => terra("tasks", "merge", ...args),
  };
}
