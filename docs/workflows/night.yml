# Works through the labelled issues each night. The queue and the sessions live on the runner's
# disk, so it needs a runner that keeps its folder, with Terra installed.
name: Night
on:
  schedule:
    - cron: "0 1 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: night
jobs:
  work:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          clean: false
          persist-credentials: false
      - run: npm ci
      - run: terra work --sync --until-empty
        env:
          # What a workflow's own token pushes starts no other workflow, so this is an account's.
          TERRA_FORGE_TOKEN: ${{ secrets.TERRA_FORGE_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
