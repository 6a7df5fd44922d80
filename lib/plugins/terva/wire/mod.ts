export {
  type FromConnector,
  fromConnector,
  type ToConnector,
  toConnector,
} from "./connector_frames.ts";
export {
  type FromExtension,
  fromExtension,
  type ToExtension,
  toExtension,
} from "./extension_frames.ts";
export type { Of } from "./codec.ts";
export { FRAME_LIMIT, frameLines, OVERSIZED } from "./framing.ts";
export { Pending } from "./pending.ts";

/** Loaded on first use: most extensions keep no secret. */
export const sealing = () => import("./sealing.ts");
