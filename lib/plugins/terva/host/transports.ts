import { join } from "node:path";
import type { Places } from "../../../config/mod.ts";
import type { Transport } from "./chat_link.ts";
import { Child, within } from "./child.ts";
import type { RunningExtension } from "./extension.ts";
import { command, type Installed } from "./manifest.ts";

/** A connector that is a program of its own. */
export const standalone =
  (connector: Installed, places: Places) => (onFrame: (value: unknown) => void): Transport => {
    const log = join(places.terraHome, "logs", `connector-${connector.name}.log`);
    const child = new Child(command(connector, places, "run"), log, onFrame);
    return {
      child,
      helloSeconds: 3,
      write: (frame) => child.write(frame),
      ended: child.ended,
      close: () => child.stop(),
    };
  };

/** A connector inside an extension, whose frames travel in `chat` frames. */
export const tunnelled =
  (extension: RunningExtension) => (onFrame: (value: unknown) => void): Transport => {
    const { child } = extension;
    const id = crypto.randomUUID();
    const down = Promise.withResolvers<string>();
    const stopListening = extension.listenToChat((frame) => {
      if (frame.id !== id) return;
      if (frame.type === "chat") onFrame(frame.frame);
      else down.resolve(frame.error ?? "it closed the tunnel");
    });
    extension.send({ type: "chat_open", id });
    const ended = Promise.race([down.promise, child.ended]);
    return {
      child,
      helloSeconds: 5,
      write: (frame) => child.write({ type: "chat", id, frame }),
      ended,
      async close() {
        extension.send({ type: "chat_close", id });
        await within(2000, ended);
        stopListening();
      },
    };
  };
