#!/usr/bin/env bash
# Usage: install.sh [EXTRAS]. Installs Verdict from this checkout, once for each job, and puts `verdict` on the PATH.
set -euo pipefail

# Away from the workspace, where a pull request's pip.py or venv.py would be imported.
cd "$(dirname "$0")/../.."
home="$RUNNER_TEMP/verdict"
requirement=".${1:+[$1]}"

if [[ ! -d $home/bin ]]; then
  python3 -m venv "$home/venv"
  mkdir "$home/bin"
  # Only this command, so that the job keeps its own python and pip.
  ln -s "$home/venv/bin/verdict" "$home/bin/verdict"
  echo "$home/bin" >> "$GITHUB_PATH"
fi

if ! grep -qsxF -- "$PWD $requirement" "$home/installed"; then
  "$home/venv/bin/pip" install --quiet --disable-pip-version-check --constraint deploy/requirements.txt "$requirement"
  echo "$PWD $requirement" >> "$home/installed"
fi
