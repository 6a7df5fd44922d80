const words = (text: string) => text.trim().split(/\s+/);
const inside = (folder: string, names: string) => words(names).map((name) => `${folder}/${name}`);

/** Under home. No grant opens these, and some lie in folders that are open. */
export const CREDENTIALS = words(`
  .ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .pgpass .terra
  .config/gh .config/gcloud .cargo/credentials .cargo/credentials.toml .gem/credentials
  .local/share/gem/credentials .m2/settings-security.xml .local/share/uv/credentials
`);

/** Under home: languages and their managers, which a command finds in an otherwise empty home. */
export const TOOLCHAINS = [
  ...words(`
    .rustup .pyenv .nvm .fnm .asdf .volta .sdkman .jdks .jenv .nodenv .goenv .phpenv .bun .deno
    .rbenv .rvm .rubies .gem .ghcup .cabal .stack .opam .mix .dotnet .nuget/packages .pub-cache
    .virtualenvs .conda .pixi .linuxbrew .nix-profile .local/bin .local/lib .local/pipx sdk
    miniconda miniconda3 anaconda3 miniforge3 mambaforge micromamba .micromamba
    Android/Sdk Library/Android/sdk Library/Python Library/pnpm Library/Java .agents/skills
  `),
  ...inside(".local/share", "uv mise fnm pipx virtualenvs gem mamba pypoetry hatch pdm rv"),
  ...inside(".local/state", "mise fnm_multishells nix/profiles"),
  "Library/Application Support/fnm",
  ...inside("Library/Caches", "ms-playwright Cypress node-gyp pypoetry deno pnpm"),
];

/** Under home: tools' settings. A command gets them without their credentials. */
export const TOOL_SETTINGS = [
  ...words(`
    .gitconfig .npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .condarc .gemrc .bundle/config
    .m2/settings.xml .gradle/gradle.properties .cargo/config .cargo/config.toml .asdfrc
    .tool-versions .python-version .ruby-version .node-version .nvmrc .mise.toml
  `),
  ...inside(
    ".config",
    `git/config git/ignore git/attributes pip/pip.conf uv/uv.toml pypoetry/config.toml go/env
    pnpm/rc pnpm/config.yaml mise/config.toml`,
  ),
  ...inside("Library/Application Support", "go/env pip/pip.conf"),
];

/** Browsers and other programs keep private things beside these. */
const TOOL_CACHES = words(`
  pip pip-tools uv pypoetry pdm pipenv virtualenv pre-commit go-build golangci-lint staticcheck
  yarn pnpm node node-gyp typescript deno prisma Cypress ms-playwright puppeteer electron selenium
  composer mise ccache sccache bazel bazelisk zig coursier torch huggingface/hub rattler
`);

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
  /** Only these are shown. Around them a command finds a folder of the project's own. */
  parts?: string[];
}

/** Under home: what builds write to. */
export const CACHES: Cache[] = [
  { path: ".cache", redirect: "XDG_CACHE_HOME", evenIfPresent: true, parts: TOOL_CACHES },
  { path: ".npm", redirect: "npm_config_cache", evenIfPresent: true },
  { path: ".cargo", redirect: "CARGO_HOME", downloads: ["registry", "git"] },
  { path: "go", redirect: "GOPATH", downloads: ["pkg"], parts: ["pkg", "bin"] },
  { path: ".gradle", redirect: "GRADLE_USER_HOME", evenIfPresent: true },
  { path: ".m2", downloads: ["repository"] },
  { path: ".yarn", redirect: "YARN_GLOBAL_FOLDER", downloads: ["berry"] },
  { path: ".bun/install/cache", redirect: "BUN_INSTALL_CACHE_DIR", evenIfPresent: true },
  { path: ".local/share/pnpm", redirect: "PNPM_HOME", downloads: ["store"] },
  // pyenv rewrites these after each `pip install`, and fails it if it cannot.
  { path: ".pyenv/shims" },
];

/** Reading these tells nothing about the user. */
export const SYSTEM =
  /^\/(usr|bin|sbin|lib\w*|opt|nix|snap|etc|proc|sys|System|Library|Applications)(\/|$)/;

/** The parts of the system that hold programs and libraries, and no settings. */
export const SYSTEM_TOOLCHAINS = /^\/(usr|lib\w*|opt|nix\/store|snap|System|Library\/Developer)\//;

export const HARMLESS_DEVICES =
  /^\/dev\/(null|zero|full|u?random|tty|std(in|out|err)|fd\/\d+|(tcp|udp|shm)\/.*)$/;

export const GIT_SETTINGS =
  /(^|\/)\.git($|\/(.+\/)?(hooks(\/|$)|config$|config\.worktree$|commondir$))/i;

export const RUNS_LATER =
  /(^|\/)(\.envrc|AGENTS\.md|CLAUDE\.md|\.gitlab-ci\.yml|Jenkinsfile|\.pre-commit-config\.yaml|\.mcp\.json|\.(vscode|idea|zed|devcontainer|circleci|ci|husky|agents|claude|github\/(workflows|actions))\/.*)$/;
