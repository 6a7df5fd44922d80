export { loadTasks, type Task } from "./eval/tasks.ts";
export { attempt, faultOf, type Trial } from "./eval/trial.ts";
export { TaskQueue } from "./queue.ts";
