export { channel, decodeFrame, encodeFrame, type Report } from "./agent_frames.ts";
export type { Port } from "./agent_frames.ts";
