/** Under home: unreadable through every tool. Shell start-up files are here because people export keys in them. */
export const CREDENTIALS = [
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".docker",
  ".netrc",
  ".git-credentials",
  ".pypirc",
  ".pgpass",
  ".my.cnf",
  ".vault-token",
  ".password-store",
  ".terraform.d/credentials.tfrc.json",
  ".cargo/credentials",
  ".cargo/credentials.toml",
  ".gem/credentials",
  ".cache/huggingface/token",
  ".config/gcloud",
  ".config/gh",
  ".config/glab-cli",
  ".config/git/credentials",
  ".config/op",
  ".config/sops",
  ".config/google-chrome",
  ".config/chromium",
  ".config/fish",
  ".local/share/keyrings",
  ".local/share/opencode",
  ".mozilla",
  ".claude",
  ".claude.json",
  ".codex",
  ".gemini",
  ".qwen",
  ".pi",
  ".terra",
  ".bashrc",
  ".bash_profile",
  ".bash_history",
  ".profile",
  ".zshrc",
  ".zshenv",
  ".zprofile",
  ".zsh_history",
  "Library/Keychains",
];

/** Under home: what builds write to. `redirect` moves a cache that cannot be overlaid into the private /tmp. */
export const CACHES: { path: string; redirect?: string; evenIfPresent?: boolean }[] = [
  { path: ".cache", redirect: "XDG_CACHE_HOME", evenIfPresent: true },
  { path: ".npm", redirect: "npm_config_cache", evenIfPresent: true },
  { path: ".cargo", redirect: "CARGO_HOME" },
  { path: "go", redirect: "GOPATH" },
  { path: ".gradle", redirect: "GRADLE_USER_HOME", evenIfPresent: true },
  { path: ".m2" },
  { path: ".yarn" },
  { path: ".bun/install/cache" },
  { path: ".local/share/pnpm" },
];

/** Masked besides every socket that is listening when the sandbox starts: these may start on demand. */
export const SERVICE_SOCKETS = [
  "/run/docker.sock",
  "/run/containerd",
  "/run/podman",
  "/run/dbus",
  "/run/libvirt",
  "/run/postgresql",
  "/run/mysqld",
  "/run/secrets",
];

/** Reading these tells nothing about the user. */
export const SYSTEM = /^\/(usr|bin|sbin|lib\w*|opt|nix|snap|etc|proc|sys|System|Library|Applications)(\/|$)/;

/** Under home: toolchains, which builds and the people who debug them read freely. */
export const TOOLCHAINS = /^(\.(rustup|pyenv|nvm|asdf|volta|sdkman|bun|deno|local\/(lib|bin))|\w*conda\d?)(\/|$)/;

export const HARMLESS_DEVICES = /^\/dev\/(null|zero|full|u?random|tty|std(in|out|err)|fd\/\d+|(tcp|udp|shm)\/.*)$/;

export const GIT_SETTINGS = /(^|\/)\.git($|\/(.+\/)?(hooks(\/|$)|config$|config\.worktree$|commondir$))/i;

export const RUNS_LATER =
  /(^|\/)(\.envrc|AGENTS\.md|CLAUDE\.md|\.gitlab-ci\.yml|Jenkinsfile|\.pre-commit-config\.yaml|\.mcp\.json|\.(vscode|idea|zed|devcontainer|circleci|ci|husky|agents|claude|github\/(workflows|actions))\/.*)$/;
