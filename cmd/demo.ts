export function demo(_: unknown): Promise<number> {
  return Promise.resolve(1);
}
