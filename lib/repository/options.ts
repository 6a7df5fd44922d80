import type { Cage } from "../caging/mod.ts";
import type { RuleOptions, Settings } from "../config/mod.ts";
import type { Tool } from "../executor/mod.ts";
import type { Provider } from "../model/mod.ts";

export interface ProjectOptions extends RuleOptions {
  /** Where the user stands. The current folder by default. */
  folder?: string;
  /** In place of `$TERRA_HOME`. */
  terraHome?: string;
}

/** What holds for every session of a process. */
export interface ProcessOptions extends ProjectOptions {
  /** A DryRun script. It implies that provider. */
  script?: string;
  /** Commands, by their leading words, and external tools that run unasked. */
  allow?: string[];
  /** Used instead of the provider that the settings name. */
  customProvider?: Provider;
  /** Added to the built-in ones. */
  tools?: Tool[];
  cages?: Cage[];
}

export interface TerraOptions extends ProcessOptions {
  /** Answers each question that does not need a person. */
  yes?: boolean;
  /** The model's reasoning comes as events. */
  showThinking?: boolean;
  /** An editor's MCP servers. */
  servers?: Settings["mcp"];
  /** Sessions neither read nor write the stores of memory. */
  forgetful?: boolean;
  /** The frontend's own, to be masked like a provider's key. */
  secrets?: string[];
}
