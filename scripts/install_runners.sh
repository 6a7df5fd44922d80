#!/usr/bin/env bash
# Installs into dist/runners the test runners and package managers that Terra is tested with. A test whose runner is missing skips.
# With the argument test:long, it adds those that only the long suite uses.
set -euo pipefail
cd "$(dirname "$0")/.."
runners=$PWD/dist/runners
mkdir -p "$runners"

npm install --prefix "$runners" --loglevel=error --no-audit --no-fund jest@30 vitest@3 vite@6 mocha@11 tape@5 pnpm@10 ava@6 turbo@2
[[ -d $runners/uv ]] || python3 -m pip install -q --disable-pip-version-check --root-user-action ignore --target "$runners/uv" uv

# A git that runs hooks from its settings, and a real forge.
if command -v micromamba >/dev/null && [[ ! -d $runners/forge ]]; then
  micromamba create -q -y -p "$runners/forge" -c conda-forge 'git>=2.54' gitea actionlint >/dev/null
fi

# GitHub's description of its API, which the mock is held to. The package has 400 MB, and one file is needed.
if [[ ! -f dist/openapi/api.github.com.json ]]; then
  mkdir -p dist/openapi
  archive=dist/openapi/$(npm pack --silent --pack-destination dist/openapi @octokit/openapi@24.0.0)
  tar -xzf "$archive" -C dist/openapi --strip-components=2 package/generated/api.github.com.json
  rm "$archive"
fi

[[ ${1:-} == test:long ]] || exit 0

[[ -d $runners/python ]] || python3 -m pip install -q --disable-pip-version-check --root-user-action ignore --target "$runners/python" tox nox

# The sandbox has no network, so Maven's plug-ins are fetched now, by one build of the sample.
if command -v mvn >/dev/null; then
  rm -rf "$runners/sample"
  cp -r tests/support/maven "$runners/sample"
  mvn -B -q -f "$runners/sample" -Dmaven.repo.local="$runners/m2" -Dmaven.test.failure.ignore test >/dev/null 2>&1
fi

if command -v micromamba >/dev/null && [[ ! -d $runners/gradle ]]; then
  micromamba create -q -y -p "$runners/gradle" -c conda-forge gradle cargo-nextest just >/dev/null
fi
