/** Whether `text` has `name` as a whole name: `process.env` does not mention `.env`. */
export const mentions = (text: string, name: string): boolean =>
  new RegExp(String.raw`(?<![\w.-])${RegExp.escape(name)}(?![\w-]|\.\w)`).test(text);
