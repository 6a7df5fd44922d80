#!/usr/bin/env bash
# Runs a command with a throwaway PostgreSQL on loopback, whose URL is in TERRA_TEST_POSTGRES.
set -euo pipefail
bin=$(find /usr/lib/postgresql -name initdb -printf '%h\n' | sort -V | tail -1)
data=$(mktemp -d)
owner=()
# PostgreSQL refuses to run as root.
[[ $EUID -ne 0 ]] || { chown postgres "$data"; owner=(runuser -u postgres --); }
postgres() { (cd / && "${owner[@]}" "$bin/$1" -D "$data" "${@:2}" >/dev/null); }
trap 'postgres pg_ctl -m immediate stop || true; rm -rf "$data"' EXIT
postgres initdb -U terra -A trust -E UTF8 --no-locale --no-sync
# Only binding a port shows that it is free, so the server itself tries a few.
for attempt in {1..5}; do
  port=$((20000 + RANDOM % 10000))
  postgres pg_ctl -w -l "$data/log" -o "-h 127.0.0.1 -p $port -k $data -F" start && break
  ((attempt < 5)) || { cat "$data/log" >&2; exit 1; }
done
export TERRA_TEST_POSTGRES_RESTART="cd / && ${owner[*]} $bin/pg_ctl -D $data -l $data/log -m immediate -w restart"
TERRA_TEST_POSTGRES=postgres://terra@127.0.0.1:$port "$@"
