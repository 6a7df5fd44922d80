// One server that is a registry for npm, PyPI, Cargo, Go, Maven and git. Each has one package,
// `dep`, whose value is 42.
import { readFileSync } from "node:fs";
import { tempProject } from "./project.ts";

const WHEEL = "dep-1.0-py3-none-any.whl";
const POM =
  "<project><modelVersion>4.0.0</modelVersion><groupId>t</groupId><artifactId>dep</artifactId><version>1</version>" +
  "<packaging>pom</packaging></project>";

export function registries(host) {
  const site = tempProject({
    "package/package.json": '{"name":"dep","version":"1.0.0"}',
    "package/index.js": "module.exports = 42;",
    "wheel/dep.py": "value = 42",
    "wheel/dep-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n",
    "wheel/dep-1.0.dist-info/WHEEL":
      "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "wheel/dep-1.0.dist-info/RECORD": "",
    "simple/dep/index.html": `<a href="/${WHEEL}">${WHEEL}</a>`,
    "dep-1.0.0/Cargo.toml": '[package]\nname = "dep"\nversion = "1.0.0"\n',
    "dep-1.0.0/src/lib.rs": "pub const VALUE: u8 = 42;",
    "module/t.test/dep@v1.0.0/dep.go": "package dep\nconst Value = 42\n",
    "t.test/dep/@v/v1.0.0.mod": "module t.test/dep\n",
    "t.test/dep/@v/v1.0.0.info": '{"Version":"v1.0.0"}',
    "t/dep/1/dep-1.pom": POM,
    "value": "42",
  });
  const zip = (to, from) =>
    `(cd ${from}; python3 -c "import sys,zipfile; z=zipfile.ZipFile('../${to}','w'); [z.write(f) for f in sys.argv[1:]]" $(find * -type f))`;
  site.sh(
    `tar czf dep.tgz package; tar czf dep.crate dep-1.0.0; ${zip(WHEEL, "wheel")}; ${
      zip("t.test/dep/@v/v1.0.0.zip", "module")
    }
    git clone -q --bare . dep.git; git -C dep.git update-server-info`,
  );
  const hash = (name, kind) =>
    new Bun.CryptoHasher(kind).update(readFileSync(site.path(name))).digest("hex");
  const asked = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname, searchParams } = new URL(request.url);
      asked.push(request.url);
      if (pathname === "/echo") return new Response(await request.text());
      if (pathname === "/redirect") return Response.redirect(searchParams.get("to"));
      const path = decodeURIComponent(pathname.slice(1)).replace(/\/$/, "/index.html");
      return site.exists(path)
        ? new Response(Bun.file(site.path(path)))
        : new Response("", { status: 404 });
    },
  });
  const url = `http://${host}:${server.port}`;
  const dist = { tarball: `${url}/dep.tgz`, shasum: hash("dep.tgz", "sha1") };
  site.write(
    "dep",
    JSON.stringify({
      "name": "dep",
      "dist-tags": { latest: "1.0.0" },
      "versions": { "1.0.0": { name: "dep", version: "1.0.0", dist } },
    }),
  );
  site.write("config.json", JSON.stringify({ dl: `${url}/dep.crate?{crate}` }));
  site.write(
    "3/d/dep",
    JSON.stringify({
      name: "dep",
      vers: "1.0.0",
      deps: [],
      features: {},
      cksum: hash("dep.crate", "sha256"),
    }),
  );
  site.write("t/dep/1/dep-1.pom.sha1", hash("t/dep/1/dep-1.pom", "sha1"));
  return {
    url,
    port: server.port,
    asked,
    [Symbol.dispose]: () => (server.stop(true), site[Symbol.dispose]()),
  };
}

/** Runs Terra where these names lead to loopback, and no name server can be asked. */
export function withHosts(project, ...names) {
  project.write("../hosts", `127.0.0.1 localhost ${names.join(" ")}\n`);
  project.write("../nsswitch", "passwd: files\ngroup: files\nhosts: files\n");
  const script =
    'mount --bind "$0/hosts" /etc/hosts && mount --bind "$0/nsswitch" /etc/nsswitch.conf && exec "$@"';
  return {
    through: ["unshare", process.getuid() === 0 ? "-m" : "-rm", "sh", "-c", script, project.base],
  };
}
