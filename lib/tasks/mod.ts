export { wordsKey } from "./attempt.ts";
export {
  Backlog,
  type Found,
  type NewTask,
  newTaskId,
  stateOf,
  type TaskState,
} from "./backlog.ts";
export { acceptTask, type Desk, openTask, updateTask } from "./by_hand.ts";
export { endingOf } from "./ending.ts";
export { mergedTasks, taskHistory } from "./history.ts";
export { hasInstalled, keptFilesOf } from "./kept.ts";
export { mergeTask } from "./merge.ts";
export { type Overview, overviewOf } from "./overview.ts";
export { type Position, positionOf } from "./position.ts";
export { type Published, publishedIn } from "./published.ts";
export { TaskRefs } from "./refs.ts";
export { NotMerged } from "./refusal.ts";
export { checkoutsOf } from "./saving.ts";
export { TaskService } from "./service.ts";
export {
  endedWith,
  type Heard,
  isFinished,
  MOST_ATTEMPTS,
  type Notes,
  type Queue,
  type Task,
  type TaskRequest,
  titleOf,
} from "./task.ts";
export { parseTaskList } from "./task_list.ts";
export { TaskWorker, type WorkerParts } from "./worker.ts";
