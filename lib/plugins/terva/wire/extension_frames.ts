// The extension protocol, versions 1 to 6.
import * as z from "zod";
import {
  always,
  codec,
  type FrameOf,
  list,
  maybe,
  maybeList,
  object,
  sorted,
  text,
} from "./codec.ts";

const id = text;
const args = object.default({});
const content = list(
  z.object({ type: text, text: maybe.text, mime_type: maybe.text, data: maybe.text }),
);
const panelBody = { title: maybe.text, lines: maybeList(text), footer: maybe.text };
const panel = z.object({ id, ...panelBody });
const toolCall = { tool_id: maybe.text, tool_name: maybe.text, tool_args: object.optional() };

export const fromExtension = codec({
  bootstrap: { message: maybe.text },
  hello: {
    name: always.text,
    version: always.text,
    capabilities: maybeList(text),
    min_protocol: maybe.int,
  },
  register_command: { name: text, description: maybe.text },
  register_tool: {
    name: text,
    description: maybe.text,
    schema: object.default({ type: "object" }),
    read_only: maybe.flag,
    authority: maybe.text,
    essential: maybe.flag,
    display: z.object({ subject: maybe.text, body: maybe.text, redact: maybeList(text) })
      .optional(),
  },
  register_context: { text: always.text },
  subscribe: { events: maybeList(text), intercept: maybeList(text) },
  register_connector: {},
  ready: {},
  tool_result: { id, content, is_error: maybe.flag },
  command_response: {
    id,
    action: always.text,
    prompt: maybe.text,
    insert: maybe.text,
    display: maybe.text,
    open_panel: panel.optional(),
    error: maybe.text,
  },
  event_intercept_response: {
    id,
    block: maybe.flag,
    reason: maybe.text,
    modified_args: object.optional(),
    replace_text: maybe.text,
  },
  refresh_context: { text: always.text },
  context_card: {
    id,
    label: maybe.text,
    text: always.text,
    priority: maybe.int,
    blocking: maybe.flag,
  },
  context_card_clear: { id },
  status_segment: { id, text: maybe.text },
  set_withdrawn_tools: { tools: list(text), all: always.flag },
  host_tool_call: { id, name: text, args, silent: maybe.flag },
  list_sessions: { id, project_id: maybe.text },
  read_session: { id, session_id: text },
  notify: { level: always.text, message: text },
  clear_notes: {},
  submit: { text },
  submit_slash: { text },
  open_panel: { panel },
  panel_render: { panel_id: id, ...panelBody, widgets: maybeList(object) },
  panel_close: { panel_id: id },
  secret_set: { id, key: text, value: always.text },
  secret_get: { id, key: text },
  secret_delete: { id, key: text },
  secret_list: { id },
  chat: { id, frame: object },
  chat_down: { id, error: maybe.text },
  shutdown_ack: {},
});

export const toExtension = codec({
  hello_ack: {
    protocol_version: z.int(),
    zot_version: always.text,
    terva_version: maybe.text,
    provider: always.text,
    model: always.text,
    cwd: always.text,
    extension_dir: maybe.text,
    data_dir: maybe.text,
    supported_events: maybeList(text),
    config: sorted,
  },
  tool_call: { id, name: text, args },
  command_invoked: { id, name: text, args: maybe.text },
  event: {
    event: text,
    step: maybe.int,
    stop: maybe.text,
    error: maybe.text,
    ...toolCall,
    text: maybe.text,
    is_error: maybe.flag,
    session_id: maybe.text,
    session_path: maybe.text,
    session_title: maybe.text,
    cwd: maybe.text,
    project_id: maybe.text,
    files: maybeList(z.object({ path: text, change: text })),
    config: sorted,
  },
  event_intercept: { id, event: text, ...toolCall, step: maybe.int, text: maybe.text },
  host_tool_result: { id, content, is_error: maybe.flag },
  session_list: {
    id,
    sessions: list(z.object({ session_id: text, title: text, messages: z.int(), mtime: z.int() })),
  },
  session_data: { id, messages: list(z.object({ role: text, text })), not_found: maybe.flag },
  secret_ack: { id, error: maybe.text },
  secret_value: { id, found: always.flag, value: maybe.text, error: maybe.text },
  secret_keys: { id, keys: list(text) },
  panel_key: { panel_id: id, key: text, text: maybe.text },
  panel_resize: { panel_id: id, width: z.int(), height: z.int() },
  panel_close: { panel_id: id },
  chat_open: { id },
  chat_close: { id },
  chat: { id, frame: object },
  shutdown: {},
});

export type FromExtension = FrameOf<typeof fromExtension>;
export type ToExtension = FrameOf<typeof toExtension>;
