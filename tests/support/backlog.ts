import { mockEndpoint, textOf } from "./mock.ts";
import { say, tempProject } from "./project.ts";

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
    tasks: (...args) => terra("tasks", ...args),
  };
}

/** A project with a backlog, whose model plays `plays`. */
export function night(files, plays, env = {}, options?) {
  const project = tempProject(files, options);
  const model = modelFor(plays);
  return {
    ...backlogOf(project, { ...model.env, ...env }),
    project,
    model,
    [Symbol.dispose]() {
      model[Symbol.dispose]();
      project[Symbol.dispose]();
    },
  };
}

/** A gate that takes no time to run: each file in `tests` is a test. */
export const SHOP = {
  "Makefile": "test:\n\t@sh run.sh\n",
  "run.sh":
    'echo 1..$(ls tests | wc -l); for t in tests/*; do sh $t && echo "ok - $t" || { echo "not ok - $t"; s=1; }; done; exit $s\n',
  "tests/open.sh": "sh door.sh | grep -q open\n",
  "door.sh": "echo open\n",
  "CHANGES": "start\n",
};
