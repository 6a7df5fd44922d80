/** Terra's names and terva's, for the tools that both have under different ones. */
const NAMES = [["read_file", "read"], ["write_file", "write"], ["edit_file", "edit"]] as const;

export const tervaNameOf = (tool: string): string | undefined =>
  NAMES.find(([own]) => own === tool)?.[1];

export const terraNameOf = (tool: string): string =>
  NAMES.find(([, other]) => other === tool)?.[0] ?? tool;
