name: Set up Verdict
description: Installs the `verdict` command from this action's own checkout.

inputs:
  extras:
    description: Extras to install, such as `llm,ingest`.

runs:
  using: composite
  steps:
    - name: Install Verdict
      id: install
      shell: bash
      env:
        INPUT_EXTRAS: ${{ inputs.extras }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh" "$INPUT_EXTRAS"
