#!/bin/sh
# The action's first step: Terra, and a sandbox for it.
set -eu

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

if [ "$(uname -s)" = Linux ]; then
  if ! command -v bwrap >/dev/null; then
    as_root apt-get update -qq
    as_root apt-get install -y -qq bubblewrap
  fi
  # Ubuntu restricts the user namespaces that the sandbox needs. Only a runner that is thrown away is changed.
  if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && ! bwrap --unshare-all --ro-bind / / true 2>/dev/null; then
    as_root sysctl -q kernel.apparmor_restrict_unprivileged_userns=0
  fi
fi

folder=$RUNNER_TEMP/terra-bin
mkdir -p "$folder"
if [ -n "${TERRA_RELEASE_URL:-}" ]; then
  TERRA_INSTALL_DIR=$folder sh "$GITHUB_ACTION_PATH/scripts/install.sh"
else
  (cd "$GITHUB_ACTION_PATH" && npm ci --no-audit --no-fund && npm run build)
  cp "$GITHUB_ACTION_PATH/dist/terra" "$folder/terra"
fi
echo "$folder" >>"$GITHUB_PATH"
