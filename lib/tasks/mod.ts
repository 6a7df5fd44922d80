export { Backlog, type NewTask, newTaskId, stateOf, type TaskState } from "./backlog.ts";
export { mergedTasks } from "./branches.ts";
export { type Merged, mergeTask } from "./merge.ts";
export { TaskService } from "./service.ts";
export { branchOf, isFinished, MOST_ATTEMPTS, type Outcome, type Task } from "./task.ts";
export { parseTaskList } from "./task_list.ts";
export { TaskWorker, type WorkerParts } from "./worker.ts";
