/** The command that compresses a release. The filter for x86 code is one that every xz can undo. */
export const packerFor = (target: string): string[] => [
  "xz",
  "-T1",
  ...target.endsWith("x64") ? ["--x86"] : [],
  "--lzma2=preset=9e",
];
