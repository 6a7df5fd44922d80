#!/bin/sh
# The action's second step. The report goes to the job's summary, and the verdict is the exit status.
set -euf

if [ -z "${PULL:-}" ]; then
  echo "::error::Terra's action judges a pull request. Run it on pull_request or pull_request_review."
  exit 2
fi

if [ -n "${TERRA_FORGE_TOKEN:-}" ]; then
  set -- --pr "$PULL"
elif base=$(git merge-base HEAD "${BASE:-}"); then
  set -- --base "$base"
else
  echo "::error::The checkout lacks the pull request's base. Give actions/checkout fetch-depth: 0."
  exit 2
fi

while IFS= read -r check; do
  [ -z "$check" ] || set -- "$@" --check "$check"
done <<END
${CHECKS:-}
END

# shellcheck disable=SC2086 # The flags are split at spaces on purpose.
exec terra verify --markdown --annotations "$@" ${ARGUMENTS:-} >>"$GITHUB_STEP_SUMMARY"
