/** A package's folder, in some tree. */
export interface PackageFolder {
  read(name: string): string | undefined;
  /** The way to the nearest such file here or above, as in `../.venv/pyvenv.cfg`. */
  find(name: string): string | undefined;
  /** What is in one of its folders, ignored or not. */
  list(name: string): string[];
}
