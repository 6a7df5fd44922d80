export { CAGES, judge, type Judgement } from "./engine.ts";
