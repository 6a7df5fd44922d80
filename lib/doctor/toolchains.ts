/** A language, and the smallest project in it that has one passing test. */
export interface Toolchain {
  name: string;
  /** Succeeds if it is installed. */
  version: string[];
  /** A project that has one of these files uses it. */
  manifests: string[];
  check: string;
  files: Record<string, string>;
}

export const TRIAL_TOOLCHAINS: Toolchain[] = [{
  name: "node",
  version: ["node", "--version"],
  manifests: ["package.json"],
  check: "node --test",
  files: { "one.test.cjs": 'require("node:test").test("one", () => {});\n' },
}, {
  name: "python",
  version: ["python3", "--version"],
  manifests: ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"],
  check: "python3 -m unittest",
  files: {
    "test_one.py": "import unittest\nclass One(unittest.TestCase):\n  def test_one(self): pass\n",
  },
}, {
  name: "go",
  version: ["go", "version"],
  manifests: ["go.mod", "go.work"],
  check: "go test -vet=off ./...",
  files: {
    "go.mod": "module one\n",
    "one_test.go": 'package one\nimport "testing"\nfunc TestOne(t *testing.T) {}\n',
  },
}, {
  name: "rust",
  version: ["cargo", "--version"],
  manifests: ["Cargo.toml"],
  check: "cargo test --lib",
  files: {
    "Cargo.toml": '[package]\nname = "one"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test]\nfn one() {}\n",
  },
}, {
  name: "ruby",
  version: ["ruby", "--version"],
  manifests: ["Gemfile", "Rakefile"],
  check: "ruby one_test.rb",
  files: {
    "one_test.rb":
      'require "minitest/autorun"\nclass One < Minitest::Test\n  def test_one; end\nend\n',
  },
}, {
  name: "java",
  version: ["javac", "-version"],
  manifests: ["pom.xml", "build.gradle", "build.gradle.kts"],
  // A test framework would have to be downloaded. What Java is likeliest to lack is loopback.
  check: "java One.java",
  files: {
    "One.java": `import java.net.*;
class One {
  public static void main(String[] args) throws Exception {
    new Socket("127.0.0.1", new ServerSocket(0).getLocalPort()).close();
  }
}
`,
  },
}, {
  name: "c",
  version: ["cc", "--version"],
  manifests: ["CMakeLists.txt", "meson.build", "configure.ac"],
  check: "cc one.c -o one && ./one",
  files: { "one.c": "int main(void) { return 0; }\n" },
}];
