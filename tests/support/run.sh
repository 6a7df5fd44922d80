#!/usr/bin/env bash
# Builds if need be, and runs the tests that the arguments name, or all of them.
set -euo pipefail
cd "$(dirname "$0")/../.."
bun tests/support/build.ts

# A version manager's shim takes longer to start than most of the Python that the tests run.
if python=$(pyenv which python3 2>/dev/null); then
  PATH=$(dirname "$python"):$PATH
fi

# Many tests wait for a process or a timer, so there are more workers than cores. By the last run's
# timings the slowest files start first, and none is left to run alone at the end.
exec bun test --timeout 60000 --max-concurrency 2 --parallel=$(($(getconf _NPROCESSORS_ONLN) + 2)) \
  --timings=dist/timings.json --update-timings "${@:-./tests}"
