import { hash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { hashOf, invalid, messageOf, stat, TerraError } from "../../base/mod.ts";
import { loadStaticModel, MODEL_FILES } from "./embedding.ts";

const MODEL = "minishlab/potion-base-4M";
const FILE_LIMIT = 600_000_000;
const TIMEOUT_MS = 30 * 60_000;
const OTHER_WAYS =
  "Set HF_ENDPOINT to a mirror, or download the model yourself and pass --from DIR.";

type Progress = (file: string, received: number, total: number) => void;

export const modelFolder = (terraHome: string): string => join(terraHome, "models", "embedding");

/** The hub names a large file by its SHA-256, and a small one by its git hash. */
function matches(content: Buffer, checksum: string): boolean {
  return checksum.length === 64
    ? hashOf(content) === checksum
    : hash("sha1", Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]), "hex") ===
      checksum;
}

async function download(file: string, onProgress: Progress): Promise<Buffer> {
  let url = new URL(
    `${
      (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "")
    }/${MODEL}/resolve/main/${file}`,
  );
  let checksum: string | undefined;
  for (let redirects = 0; redirects < 6; redirects++) {
    // The checksum comes with the hub's own answer, before it redirects to storage.
    const response = await fetch(url, {
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    checksum ??= /\b([0-9a-f]{64}|[0-9a-f]{40})\b/.exec(
      response.headers.get("x-linked-etag") ?? response.headers.get("etag") ?? "",
    )?.[1];
    const location = response.headers.get("location");
    if (location) {
      url = new URL(location, url);
      continue;
    }
    if (!response.ok) throw new Error(`${url.host} answered ${response.status}`);
    if (!checksum) throw new Error(`${url.host} gave no checksum`);
    const chunks: Uint8Array[] = [];
    let received = 0;
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      if ((received += chunk.length) > FILE_LIMIT) throw new Error("it is larger than 600 MB");
      onProgress(file, received, Number(response.headers.get("content-length")));
    }
    const content = Buffer.concat(chunks);
    if (!matches(content, checksum)) throw new Error("its checksum does not match");
    return content;
  }
  throw new Error("too many redirects");
}

/** Installs the embedding model. The one in place stays until the new one has loaded. */
export async function pullModel(
  terraHome: string,
  from: string | undefined,
  onProgress: Progress,
): Promise<string> {
  const folder = modelFolder(terraHome);
  const missing = from && MODEL_FILES.find((file) => !stat(join(from, file)));
  if (missing) {
    throw invalid(`${from} has no ${missing}. Give --from the folder of a Model2Vec model.`);
  }
  if (from) loadStaticModel(from);
  fs.mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
  const draft = fs.mkdtempSync(`${folder}-`);
  try {
    for (const file of MODEL_FILES) {
      const content = from
        ? fs.readFileSync(join(from, file))
        : await download(file, onProgress).catch((error) => {
          throw new TerraError(
            `Cannot download ${file}: ${messageOf(error).replace(/\.$/, "")}. ${OTHER_WAYS}`,
          );
        });
      fs.writeFileSync(join(draft, file), content);
    }
    loadStaticModel(draft);
    fs.rmSync(folder, { recursive: true, force: true });
    fs.renameSync(draft, folder);
    return folder;
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}
