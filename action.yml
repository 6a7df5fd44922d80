name: Terra verify
description: Proves a pull request by running its tests on the old and the new files. It needs no model.
branding:
  icon: check-circle
  color: green
inputs:
  token:
    description: Posts the comment and the status, and reads approvals. If it is empty, the report is only in the job's summary.
    default: ${{ github.token }}
  check:
    description: The commands that prove the change, one a line. By default, the project's gate.
    default: ""
  arguments:
    description: More flags for `terra verify`, separated by spaces, such as `--require-proof`.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
  release-url:
    description: A folder that holds a release of Terra. By default, Terra is built from the action's own files.
    default: ""
runs:
  using: composite
  steps:
    - name: Install Terra
      shell: sh
      run: sh "$GITHUB_ACTION_PATH/scripts/action/install.sh"
      env:
        TERRA_RELEASE_URL: ${{ inputs.release-url }}
    - name: Verify
      shell: sh
      working-directory: ${{ inputs.working-directory }}
      run: sh "$GITHUB_ACTION_PATH/scripts/action/verify.sh"
      env:
        TERRA_FORGE_URL: ${{ github.server_url }}
        TERRA_FORGE_TOKEN: ${{ inputs.token }}
        PULL: ${{ github.event.pull_request.number }}
        BASE: ${{ github.event.pull_request.base.sha }}
        CHECKS: ${{ inputs.check }}
        ARGUMENTS: ${{ inputs.arguments }}
