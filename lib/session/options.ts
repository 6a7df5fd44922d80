import type { Approver, Cage, EventBus, ProofOptions, Tool } from "../base/mod.ts";
import type { RuleOptions, Settings } from "../config/mod.ts";
import type { OutputWatcher } from "../executor/mod.ts";
import type { CustomProvider } from "../model/mod.ts";
import type { RunningExtension } from "../plugins/terva/host/mod.ts";

export interface ProjectOptions extends RuleOptions {
  /** Where the user stands. The current folder by default. */
  folder?: string;
}

/** What holds for every session of a process. */
export interface ProcessOptions extends ProjectOptions {
  /** A DryRun script. It implies that provider. */
  script?: string;
  /** Commands, by their leading words, and external tools that run unasked. */
  allow?: string[];
  /** Used instead of the provider that the settings name. */
  customProvider?: CustomProvider;
  /** Added to the built-in ones. */
  tools?: Tool[];
  cages?: Cage[];
}

/** What a front brings to one session. */
interface FrontOptions {
  /** A session's id, or `true` for the latest. */
  resume?: string | true;
  bus?: EventBus;
  /** By default nobody is there to approve. */
  approver?: Approver;
}

/** The library's. */
export interface SessionOptions extends ProcessOptions, FrontOptions {}

export interface TerraOptions extends ProcessOptions {
  /** Answers each question that does not need a person. */
  yes?: boolean;
  /** The model's reasoning comes as events. */
  showThinking?: boolean;
  /** An editor's MCP servers. */
  servers?: Settings["mcp"];
  /** Sessions neither read nor write the stores of memory. */
  forgetful?: boolean;
  /** The front's own, to be masked like a provider's key. */
  secrets?: string[];
}

export interface SessionStart extends FrontOptions {
  /** For a terminal. It is no event, since nobody wants it stored. */
  onOutput?: OutputWatcher;
  /** The session of exactly this id is resumed, or else begun. */
  id?: string;
  /** A DryRun script plays from its first line, and not from where the last session left it. */
  ownScript?: boolean;
  /** Starts no hook, MCP server or extension. */
  withoutPlugins?: boolean;
  /** An extension that runs already, and outlives the session. */
  borrowed?: RunningExtension;
}

export interface SendOptions {
  signal?: AbortSignal;
  /** Makes the message a goal. */
  goal?: ProofOptions;
  /** A JSON Schema that the answer must satisfy. */
  schema?: unknown;
  /**
   * Files or piped input. The model gets it after the message, but it is not the user's own words.
   */
  attached?: string;
  /** Images to show the model, by path or content. */
  images?: (string | Uint8Array)[];
  /** The agent only studies the task, and answers with a plan. */
  propose?: boolean;
}
