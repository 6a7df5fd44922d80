/**
 * Under home: unreadable through every tool. Shell start-up files are here because people export
 * keys in them.
 */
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

interface Cache {
  path: string;
  /** The variable that moves it, where it is missing or cannot be overlaid. */
  redirect?: string;
  /** It holds no settings, so it can be moved although the user has one. */
  evenIfPresent?: boolean;
  /**
   * Where downloads go in it. With no overlays, a project can be given folders of its own there.
   */
  downloads?: string[];
}

/** Under home: what builds write to. */
export const CACHES: Cache[] = [
  { path: ".cache", redirect: "XDG_CACHE_HOME", evenIfPresent: true },
  { path: ".npm", redirect: "npm_config_cache", evenIfPresent: true },
  { path: ".cargo", redirect: "CARGO_HOME", downloads: ["registry", "git"] },
  { path: "go", redirect: "GOPATH", downloads: ["pkg"] },
  { path: ".gradle", redirect: "GRADLE_USER_HOME", evenIfPresent: true },
  { path: ".m2", downloads: ["repository"] },
  { path: ".yarn", redirect: "YARN_GLOBAL_FOLDER", downloads: ["berry"] },
  { path: ".bun/install/cache", redirect: "BUN_INSTALL_CACHE_DIR", evenIfPresent: true },
  { path: ".local/share/pnpm", redirect: "PNPM_HOME", downloads: ["store"] },
  // pyenv rewrites these after each `pip install`, and fails it if it cannot.
  { path: ".pyenv/shims" },
];

/**
 * Masked besides every socket that is listening when the sandbox starts: these may start on demand.
 */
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
export const SYSTEM =
  /^\/(usr|bin|sbin|lib\w*|opt|nix|snap|etc|proc|sys|System|Library|Applications)(\/|$)/;

/** Under home: skills, and toolchains, which builds and the people who debug them read freely. */
export const TOOLCHAINS = new RegExp(
  `^(${
    [
      String
        .raw`\.(rustup|pyenv|nvm|fnm|asdf|volta|sdkman|jdks|bun|deno|rbenv|rvm|ghcup|opam|virtualenvs|conda|linuxbrew)`,
      String
        .raw`\.local/(lib|bin|pipx|share/(uv/(python|tools)|mise/installs|fnm|pipx|virtualenvs))`,
      String
        .raw`\.cargo/(registry|git)|go/pkg|sdk/go[\d.]+|\.m2/repository|\.gradle/caches|\.cache/pypoetry/virtualenvs`,
      String.raw`\w*(conda|forge|mamba)\d?|\.agents/skills`,
    ].join("|")
  })(/|$)`,
);

/** The parts of the system that hold programs and libraries, and no settings. */
export const SYSTEM_TOOLCHAINS = /^\/(usr|lib\w*|opt|nix\/store|snap|System|Library\/Developer)\//;

export const HARMLESS_DEVICES =
  /^\/dev\/(null|zero|full|u?random|tty|std(in|out|err)|fd\/\d+|(tcp|udp|shm)\/.*)$/;

export const GIT_SETTINGS =
  /(^|\/)\.git($|\/(.+\/)?(hooks(\/|$)|config$|config\.worktree$|commondir$))/i;

export const RUNS_LATER =
  /(^|\/)(\.envrc|AGENTS\.md|CLAUDE\.md|\.gitlab-ci\.yml|Jenkinsfile|\.pre-commit-config\.yaml|\.mcp\.json|\.(vscode|idea|zed|devcontainer|circleci|ci|husky|agents|claude|github\/(workflows|actions))\/.*)$/;
