// The wrappers of Maven and Gradle download their tool on first use, and a check has no network.
import { homedir } from "node:os";
import { join } from "node:path";
import { stat } from "../base/mod.ts";
import type { PackageFolder } from "./package_folder.ts";

const WRAPPERS = {
  mvn: {
    settings: ".mvn/wrapper/maven-wrapper.properties",
    variable: "MAVEN_USER_HOME",
    home: ".m2",
  },
  gradle: {
    settings: "gradle/wrapper/gradle-wrapper.properties",
    variable: "GRADLE_USER_HOME",
    home: ".gradle",
  },
};

/** The project's wrapper, unless it has yet to download a tool that is installed. */
export function launcherOf(
  program: keyof typeof WRAPPERS,
  folder: Pick<PackageFolder, "read">,
  env = process.env,
): string {
  if (folder.read(`${program}w`) === undefined) return program;
  const { settings, variable, home } = WRAPPERS[program];
  const wanted = /^distributionUrl *=.*\/(.+)\.zip/m.exec(folder.read(settings) ?? "")?.[1];
  const downloads = join(env[variable] ?? join(homedir(), home), "wrapper/dists");
  const isDownloaded = (name: string) =>
    [name, name.replace(/-bin$/, "")].some((spelling) => stat(join(downloads, spelling)));
  const givesWay = wanted && !isDownloaded(wanted) && Bun.which(program, { PATH: env.PATH });
  return givesWay ? program : `./${program}w`;
}
