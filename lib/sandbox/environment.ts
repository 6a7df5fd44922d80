/** Variables that say where tools are and how to speak. Anything else might be a secret, and needs `sandbox.env`. */
const PASSED = new RegExp(
  `^(${
    [
      "PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\\w+|TZ|CI|XDG_(CONFIG|DATA|CACHE|STATE)_HOME",
      "GO(ROOT|PATH|FLAGS|BIN|CACHE|MODCACHE|TOOLCHAIN|OS|ARCH|PROXY|PRIVATE|SUMDB)|CGO_\\w+",
      "(CARGO|RUSTUP|JAVA|MAVEN|GRADLE_USER|GEM|PNPM|VOLTA|ANDROID)_HOME|RUSTUP_TOOLCHAIN|RUSTFLAGS|RUST_BACKTRACE",
      "VIRTUAL_ENV|PYTHON(PATH|HOME)|PYENV_(ROOT|VERSION)|CONDA_(PREFIX|DEFAULT_ENV)|PIP_(CERT|FIND_LINKS)",
      "NVM_(DIR|BIN)|NODE_(PATH|ENV|OPTIONS|EXTRA_CA_CERTS)|BUN_INSTALL|ASDF_\\w*DIR|GEM_PATH|DOTNET_ROOT",
      "CC|CXX|(C|CXX|CPP|LD)FLAGS|PKG_CONFIG_PATH|LD_LIBRARY_PATH|SDKROOT|DEVELOPER_DIR|NIX_\\w+",
      "SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|GIT_SSL_CAINFO|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)",
    ].join("|")
  })$`,
);
const PROXY = /^(https?|all|no)_proxy$/i;
const URL_WITH_PASSWORD = /:\/\/[^/]*@/;

/** There is no terminal, so nothing may wait for one. */
const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  EDITOR: "false",
  DEBIAN_FRONTEND: "noninteractive",
  npm_config_update_notifier: "false",
  // Python trusts cached bytecode by size and whole seconds, which an agent's quick edit can defeat.
  PYTHONDONTWRITEBYTECODE: "1",
};

export function commandEnvironment(grantedNames: readonly string[], network: boolean, outside: boolean) {
  const passed = Object.entries(process.env).filter(([name, value = ""]) => {
    if (outside) return !name.startsWith("TERRA_");
    if (grantedNames.includes(name)) return true;
    return (PASSED.test(name) || (network && PROXY.test(name))) && !URL_WITH_PASSWORD.test(value);
  });
  return { ...Object.fromEntries(passed), ...UNATTENDED } as Record<string, string>;
}
