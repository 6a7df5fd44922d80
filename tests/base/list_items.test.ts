import { expect, test } from "bun:test";
import { parseTaskList } from "../../lib/tasks/task_list.ts";

const tasksIn = (text) => parseTaskList(text, "list").map(({ task }) => task);

test.each([
  ["marks stay as typed", "- fix __init__.py, *args & `a_b` <T> [x](y)", [
    "fix __init__.py, *args & `a_b` <T> [x](y)",
  ]],
  ["a code block stays in its item", "- run\n  ```sh\n  a  *\n  ```\n- next", [
    "run\n```sh\na  *\n```",
    "next",
  ]],
  ["an open box below a ticked one", "- [x] done\n  - [ ] left\n  - a note", ["left"]],
  ["what is below an open item", "1. one\n   - [ ] part\n2) two", ["one\n- [ ] part", "two"]],
  ["struck items", "- ~~no~~\n- ~~no~~ (done)\n- yes, ~~not~~ this", ["yes, ~~not~~ this"]],
  ["examples and comments", "~~~\n- no\n~~~\n<!--\n- no\n-->\n> - no\n\n* yes <!-- hm -->", [
    "yes",
  ]],
  ["no-break spaces", "-\u00a0[\u00a0]\u00a0one\n-\u00a0[x]\u00a0done", ["one"]],
  ["other marks", "• one\n\n***\n\n1、二", ["one", "二"]],
])("a list of tasks: %s", (_, text, tasks) => expect(tasksIn(text)).toEqual(tasks));
