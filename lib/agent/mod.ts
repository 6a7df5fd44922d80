export { Budget } from "./budget.ts";
export { type Agent, type Ending, runLoop, type Step, type Supervisor } from "./loop.ts";
export { Model } from "./model.ts";
export { textCalls } from "./text_calls.ts";
export { Watcher } from "./watcher.ts";
export { runCheck } from "./check.ts";
export { type Contract, enforce, jsonIn } from "./contract.ts";
