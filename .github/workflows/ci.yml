name: CI
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # Ubuntu restricts the user namespaces that the sandbox needs.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Each night, and before a release, with the long counts and the packaging tests.
      - run: bash .ci/run ${{ (github.event_name == 'schedule' || github.ref_type == 'tag') && 'test:long' || '' }}
  # Most tests assume Linux. This one job is all that runs Seatbelt, so it holds up no release yet.
  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci && npm run build
      - run: dist/terra doctor --provider dry-run --toolchains
      - if: ${{ !cancelled() }}
        run: dist/terra demo
      - if: ${{ !cancelled() }}
        run: npm test -- tests/sandbox/kept_copies.test.ts tests/memory/backends.test.ts tests/e2e/goal.test.ts tests/e2e/proof/verify.test.ts

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci && npm run release
      - run: gh release create "$GITHUB_REF_NAME" dist/release/* --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
