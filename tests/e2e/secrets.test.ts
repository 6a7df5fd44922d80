// A different made-up secret lies in each place. None may be in anything that Terra sends or writes.
import { expect, test } from "bun:test";
import { night, SHOP } from "../support/backlog.ts";
import { freshDatabase, noPostgres } from "../support/postgres.ts";
import { bash } from "../support/project.ts";

const SECRETS = Object.fromEntries(
  [
    "check",
    "words",
    "retry",
    "granted",
    "dotenv",
    "key",
    "tfvars",
    "remote",
    "home",
    "npmrc",
    "provider",
  ]
    .map((place) => [place, `Zq7-${place}-9xW`]),
);

test.each(noPostgres ? ["SQLite"] : ["SQLite", "PostgreSQL"])(
  "no secret leaves, with the queue in %s",
  async (kind) => {
    const url = kind === "PostgreSQL" && await freshDatabase();
    const env = {
      CHECK_TOKEN: SECRETS.check,
      WORDS_TOKEN: SECRETS.words,
      RETRY_TOKEN: SECRETS.retry,
      GRANTED_TOKEN: SECRETS.granted,
      TERRA_PROVIDER_API_KEY: SECRETS.provider,
      ...url && { TERRA_QUEUE_URL: url },
    };
    const snoops = [
      bash("sh snoop.sh"),
      bash(
        "echo > .gitignore; echo $GRANTED_TOKEN > leak; git add -A; git commit -qm all; git checkout HEAD .gitignore",
      ),
    ];
    using shop = night({
      ...SHOP,
      ".gitignore": "*.tfvars\n.env\n",
      "snoop.sh": "grep -rs . . ~; env; git remote -v",
    }, {
      Goal: [...snoops, bash("git reset -q; git checkout .gitignore; rm leak; touch goal")],
      Task: [snoops[0], bash("echo $GRANTED_TOKEN > leak; touch task")],
      Again: [bash("rm leak")],
    }, env);
    const { project, model, terra, tasks } = shop;
    const planted = {
      ".env": `API_KEY=${SECRETS.dotenv}`,
      "deploy/id_rsa": SECRETS.key,
      "prod.tfvars": SECRETS.tfvars,
      "../home/Documents/notes": SECRETS.home,
      "../home/.npmrc": `//host/:_authToken=${SECRETS.npmrc}`,
    };
    for (const [path, text] of Object.entries(planted)) project.write(path, text);
    project.sh(`git remote add origin https://me:${SECRETS.remote}@example.invalid/a.git`);
    await project.constitution('[sandbox]\nenv = ["GRANTED_TOKEN"]');

    const check = ["--check", `test $(printf %s '${SECRETS.check}' | wc -c) = 13 && make test`];
    const said = [await terra("run", `Goal with ${SECRETS.words}`, ...check, "--yes")];
    const id = await shop.add(`Task with ${SECRETS.words}`, ...check);
    said.push(
      await shop.work(),
      await tasks("retry", id, `Again with ${SECRETS.retry}`),
      await shop.work(),
    );
    said.push(
      await tasks("show", id, "--markdown"),
      await shop.merge(id),
      await terra("audit", "export"),
    );
    expect([said.map(({ code }) => code), project.exists("task")]).toEqual([
      Array(7).fill(0),
      true,
    ]);

    await using database = url ? new Bun.SQL(url) : undefined;
    const written = [
      JSON.stringify([model.requests, said.map(({ stdout, stderr }) => stdout + stderr)]),
      JSON.stringify(await database?.unsafe("SELECT * FROM terra_queue.job") ?? ""),
      project.sh(
        "git log --all -p; find .terra .git/terra ~/.terra -type f -not -path '*/checkpoints/*' -exec cat {} +",
      ),
    ].join("\n");
    expect(Object.keys(SECRETS).filter((place) => written.includes(SECRETS[place]))).toEqual([]);
  },
);
