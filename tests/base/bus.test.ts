import { expect, test } from "bun:test";
import { channelBus, collectorBus } from "../../lib/base/mod.ts";

test("the collector and the channel deliver every event, in order", async () => {
  const [collector, channel] = [collectorBus(), channelBus()];
  const reading = Array.fromAsync(channel);
  for (const text of ["a", "b", "c"]) {
    for (const bus of [collector, channel]) bus.emit({ type: "notice", level: "info", text });
    if (text === "a") await Bun.sleep(1);
  }
  channel.close();
  expect(collector.events.map(({ text }) => text)).toEqual(["a", "b", "c"]);
  expect(await reading).toEqual(collector.events);
});
