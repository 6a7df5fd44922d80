export { askUser } from "./ask_user.ts";
export { bash } from "./bash.ts";
export { editFile } from "./edit_file.ts";
export { glob } from "./glob.ts";
export { grep } from "./grep.ts";
export { readFile } from "./read_file.ts";
export { repoMap } from "./repo_map.ts";
export { writeFile } from "./write_file.ts";
