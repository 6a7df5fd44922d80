export const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = typeof EFFORTS[number];
export type EffortStyle = "gemini" | "deepseek" | "dashscope" | "openrouter" | "ollama";

/** Of the levels that a vendor has, the lowest that is no less, or else its highest. */
export function nearest(effort: Effort, ...levels: Effort[]): Effort {
  return levels.find((level) => EFFORTS.indexOf(level) >= EFFORTS.indexOf(effort)) ??
    levels.at(-1) ?? effort;
}

/** The fields of a chat request that ask for an effort. */
export function chatEffort(
  effort: Effort,
  style: EffortStyle | undefined,
): Record<string, unknown> {
  const isOff = effort === "none";
  switch (style) {
    case "gemini":
      return { reasoning_effort: nearest(effort, "low", "medium", "high") };
    case "deepseek":
      return isOff
        ? { thinking: { type: "disabled" } }
        : { reasoning_effort: nearest(effort, "low", "high", "max") };
    case "dashscope":
      return {
        enable_thinking: !isOff,
        reasoning_effort: isOff ? undefined : nearest(effort, "low", "medium", "xhigh"),
      };
    case "openrouter":
      return { reasoning: { effort: effort === "max" ? "xhigh" : effort } };
    case "ollama":
      return { reasoning_effort: nearest(effort, "none", "low", "medium", "high", "max") };
    default:
      return { reasoning_effort: effort };
  }
}
