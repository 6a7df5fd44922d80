#!/usr/bin/env bash
# Installs llama.cpp, LiteLLM and a small chat model, and runs the live suite against them, or the given command.
# Needs micromamba, python3, curl and iproute2. The servers run where there is only loopback, so they can send nothing.
set -euo pipefail
cd "$(dirname "$0")/../.."
live=${TERRA_LIVE_DIR:-$PWD/dist/live}
model=HuggingFaceTB/SmolLM2-135M-Instruct

if [[ -z ${TERRA_LIVE_ISOLATED:-} ]]; then
  mkdir -p "$live/model"
  [[ -x $live/llama/bin/llama-server ]] || micromamba create -q -y -p "$live/llama" -c conda-forge 'llama.cpp=*=cpu*'
  [[ -x $live/python/bin/litellm ]] || { python3 -m venv "$live/python" && "$live/python/bin/pip" install -q gguf 'litellm[proxy]'; }
  if [[ ! -f $live/model.gguf ]]; then
    for file in config.json tokenizer.json model.safetensors; do
      curl -fsSL -o "$live/model/$file" "${HF_ENDPOINT:-https://huggingface.co}/$model/resolve/main/$file"
    done
    "$live/python/bin/python" scripts/live/to_gguf.py "$live/model" "$live/model.gguf"
  fi
  flags=-rn
  [[ $EUID -ne 0 ]] || flags=-n
  TERRA_LIVE_ISOLATED=1 exec unshare "$flags" bash scripts/live/run.sh "$@"
fi

ip link set lo up
trap 'kill $(jobs -p)' EXIT
LITELLM_MASTER_KEY=sk-$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
export LITELLM_MASTER_KEY
"$live/llama/bin/llama-server" --model "$live/model.gguf" --host 127.0.0.1 --port 8080 --ctx-size 4096 --parallel 1 \
  --n-predict 160 --seed 1 --jinja --chat-template-file scripts/live/chatml_tools.jinja >"$live/llama.log" 2>&1 &
LITELLM_LOCAL_MODEL_COST_MAP=True "$live/python/bin/litellm" --config scripts/live/litellm.yaml --host 127.0.0.1 --port 4000 \
  >"$live/litellm.log" 2>&1 &
for url in 8080/health 4000/health/liveliness; do
  curl -fs -o /dev/null --retry 120 --retry-all-errors --retry-delay 1 "http://127.0.0.1:$url" ||
    { echo "The server at $url did not start. See the logs in $live." >&2; exit 1; }
done
(($#)) || set -- bun test --timeout 600000 ./tests/live/servers.live.ts
"$@"
