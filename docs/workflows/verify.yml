# Proves each pull request, and again when a writer approves its changed tests.
name: Proof
on:
  pull_request:
  pull_request_review:
    types: [submitted, dismissed]
permissions:
  contents: read
  pull-requests: write
  statuses: write
concurrency:
  group: proof-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  verify:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      # Whatever installs the project's dependencies.
      - run: npm ci
      # The repository that holds your copy of Terra, at a tag or a commit.
      - uses: OWNER/terra@main
