/** Marks words as Terra's own, for the model. */
export const fromTerra = (text: string): string => `<terra>\n${text}\n</terra>`;

/**
 * Whether the result of `bash` is that of a command that failed, and not of one that was refused.
 */
export const ranAndFailed = (result: string): boolean =>
  /^\[(Exit code|Stopped after)/m.test(result);
