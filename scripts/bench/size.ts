// The binary, on disk and packed as a release packs it.
import { packerFor } from "../packer.ts";
import { printRow, TERRA } from "./support.ts";

const packed = Bun.spawnSync([...packerFor("linux-x64"), "-c", TERRA]).stdout;
printRow("On disk, in MB", Bun.file(TERRA).size / 1e6, 64, "Linux x64");
printRow("To download, in MB", packed.length / 1e6, 19.5, "as xz");
