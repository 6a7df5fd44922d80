export { diagnoseSystem } from "./doctor.ts";
