// Each run is played as it was, and again with its second half replaced by the steps of another
// task in its repository.
import { DriftDetector } from "../../lib/goal/drift.ts";
import { dataset } from "./support.ts";

interface Run {
  task: string;
  goal: string;
  steps: { thought: string; command: string }[];
}

/** The steps at which the detector warns. */
function warnings(goal: string, steps: Run["steps"]): number[] {
  const detector = new DriftDetector(goal);
  return steps.flatMap(({ thought, command }, at) =>
    detector.observe(`${thought}\n${command}`) ? [at] : []
  );
}

const runs = dataset<Run>("drift.jsonl");
const repositories = [...Map.groupBy(runs, ({ task }) => task.split("__")[0]).values()].filter((
  { length },
) => length > 1);
const switched = repositories.flatMap((group) =>
  group.map(({ goal, steps }, at) => {
    const own = steps.slice(0, Math.ceil(steps.length / 2));
    return warnings(goal, [...own, ...group[(at + 1) % group.length]?.steps ?? []]).some((step) =>
      step >= own.length
    );
  })
);
const share = (outcomes: boolean[]) =>
  `${(100 * outcomes.filter(Boolean).length / outcomes.length).toFixed(1)}% of ${outcomes.length}`;
console.log(
  `Drift: caught ${share(switched)} switched runs; warned on ${
    share(runs.map(({ goal, steps }) => warnings(goal, steps).length > 0))
  } unchanged runs.`,
);
