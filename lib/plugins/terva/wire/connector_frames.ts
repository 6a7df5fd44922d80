// The connector protocol, versions 1 and 2.
import * as z from "zod";
import { always, codec, type FrameOf, list, maybe, maybeList, text, unlessFalse } from "./codec.ts";

const id = text;
const entities = maybeList(
  z.object({ kind: text, offset: z.int(), length: z.int(), user_id: maybe.text }),
);
const attachment = z.object({
  mime_type: text,
  path: text,
  kind: maybe.text,
  name: maybe.text,
  size: maybe.int,
  duration_ms: maybe.int,
  caption: maybe.text,
});
const option = z.object({
  key: text,
  label: text,
  style: maybe.text,
  hint: maybe.text,
  recommended: maybe.flag,
});
const file = { id, chat_id: id, path: text, caption: maybe.text };

export const fromConnector = codec({
  hello: {
    name: text,
    version: maybe.text,
    protocol_min: z.int(),
    protocol_max: z.int(),
    capabilities: z.object({
      max_text_len: maybe.int,
      typing_refresh_ms: maybe.int,
      sends_images: maybe.flag,
      sends_files: maybe.flag,
      features: maybeList(text),
      min_edit_interval_ms: maybe.int,
    }).default({}),
    secrets: z.object({ recipient: text, paths: maybeList(text) }).optional(),
  },
  connected: { id: maybe.text, username: maybe.text },
  connect_error: { error: always.text },
  message: {
    id: maybe.text,
    ts: maybe.int,
    chat_id: id,
    chat_kind: maybe.text,
    chat_title: maybe.text,
    scope_id: maybe.text,
    parent_chat_id: maybe.text,
    parent_chat_kind: maybe.text,
    user_id: id,
    username: maybe.text,
    reply_to: maybe.text,
    text: maybe.text,
    entities,
    attachments: maybeList(attachment),
  },
  result: { id, message_id: maybe.text, chat_id: maybe.text, error: maybe.text },
  warn: { message: text },
  answer: { ask_id: id, key: text, user_id: id, username: maybe.text, attestation: maybe.text },
  chat_membership: {
    chat: z.object({ id, kind: maybe.text, title: maybe.text }),
    scope_id: maybe.text,
    change: text,
    by_user_id: maybe.text,
    by_username: maybe.text,
  },
  message_edited: { chat_id: id, id, ts: maybe.int, text: always.text, entities },
  message_deleted: { chat_id: id, id },
  reaction: {
    chat_id: id,
    message_id: id,
    user_id: id,
    username: maybe.text,
    key: text,
    removed: maybe.flag,
  },
});

export const toConnector = codec({
  hello_ack: {
    protocol: z.int(),
    zot_version: maybe.text,
    terva_version: maybe.text,
    data_dir: maybe.text,
    capabilities: z.object({ features: list(text) }).optional(),
  },
  connect: {},
  shutdown: {},
  send: {
    id,
    chat_id: id,
    reply_to: maybe.text,
    text: always.text,
    speaker: z.object({ key: text, name: text, avatar_path: maybe.text }).optional(),
  },
  send_image: file,
  send_file: file,
  typing: { chat_id: id, active: unlessFalse },
  ask: {
    id,
    chat_id: id,
    reply_to: maybe.text,
    text,
    options: list(option),
    restrict_to: maybeList(id),
    expires_ms: maybe.int,
  },
  ask_close: { id, ask_id: id, outcome: maybe.text },
  thread_start: { id, chat_id: id, from_message_id: maybe.text, name: text },
  edit: { id, chat_id: id, message_id: id, text },
  react: { id, chat_id: id, message_id: id, key: text, remove: maybe.flag },
  delete: { id, chat_id: id, message_id: id },
});

export type FromConnector = FrameOf<typeof fromConnector>;
export type ToConnector = FrameOf<typeof toConnector>;
