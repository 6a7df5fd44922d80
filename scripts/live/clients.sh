#!/usr/bin/env bash
# Installs two ACP clients and Schemathesis, and tries Terra with them. The model is scripted.
set -euo pipefail
cd "$(dirname "$0")/../.."
export TERRA_LIVE_DIR=${TERRA_LIVE_DIR:-$PWD/dist/live}
clients=$TERRA_LIVE_DIR/clients

[[ -x $clients/node/bin/node ]] || micromamba create -q -y -p "$clients/node" -c conda-forge nodejs=24
[[ -x $clients/node_modules/.bin/acpx ]] || npm install --prefix "$clients" --ignore-scripts --loglevel=error acpx@0.19.1
[[ -x $clients/python/bin/schemathesis ]] || {
  python3 -m venv "$clients/python"
  "$clients/python/bin/pip" install -q agent-client-protocol==1.1.0 schemathesis==4.32.5
}
bun test --timeout 600000 ./tests/live/clients.live.ts "$@"
