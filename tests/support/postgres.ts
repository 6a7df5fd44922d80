import { lacks } from "./project.ts";

const SERVER = process.env.TERRA_TEST_POSTGRES;

export const noPostgres = lacks("PostgreSQL (TERRA_TEST_POSTGRES)", SERVER);

/** The URL of a new, empty database on the throwaway server. */
export async function freshDatabase() {
  await using admin = new Bun.SQL(`${SERVER}/postgres`);
  const name = `test_${crypto.randomUUID().replaceAll("-", "")}`;
  await admin.unsafe(`CREATE DATABASE ${name}`);
  return `${SERVER}/${name}`;
}
