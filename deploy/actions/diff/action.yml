name: Verdict diff
description: Compares a pull request's rubrics with their base, keeps a comment up to date, and fails on regressions.

inputs:
  rubric:
    description: The rubric file. Without it, every rubric in verdict.lock that the pull request changes.
  cases:
    description: The cases file, in which `{name}` is each rubric's name if `rubric` is not given. Both sides are judged on the pull request's copy.
    required: true
  fail-on:
    description: What fails the step, as for `verdict diff --fail-on`. `never` only reports.
    default: regressed
  labels:
    description: A file of corrected labels.
  split:
    description: Judge only this split.
  input-column:
    description: The column of a table, or the dotted key, that holds the text.
  sheet:
    description: The sheet of a workbook that holds the cases.
  encoding:
    description: The encoding of the cases file, if it is not UTF-8.
  expect:
    description: CRITERION=COLUMN, one on each line.
  concurrency:
    description: Calls in flight.
  limit:
    description: Rows to list.
  text:
    description: Whether the report quotes the start of each listed case. `auto` does so only if the cases file is committed, since then its readers can read that too.
    default: auto
  rerun:
    description: Judge both sides afresh, whatever is stored.
    default: "false"
  base:
    description: The commit, branch or tag to compare with. The default is the pull request's base.
  working-directory:
    description: Where `verdict` runs, and where the paths start.
    default: .
  extras:
    description: Extras to install, such as `llm,ingest`. A workbook needs `xlsx`, and Parquet `parquet`.
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  title:
    description: Added to the heading. A rubric has one comment for each title.
  token:
    description: Fetches the base and writes the comment.
    default: ${{ github.token }}

outputs:
  result:
    description: passed, failed, skipped or error.
    value: ${{ steps.diff.outputs.result }}
  change:
    description: What became of the rubric, one of edited, renamed, new, repaired, deleted and unchanged.
    value: ${{ steps.diff.outputs.change }}
  base:
    description: The commit that was compared with.
    value: ${{ steps.diff.outputs.base }}
  markdown-file:
    description: A file that holds the whole report.
    value: ${{ steps.diff.outputs.markdown-file }}
  comment-url:
    description: The comment's address, if one was written.
    value: ${{ steps.diff.outputs.comment-url }}

runs:
  using: composite
  steps:
    # Without the extras: the next step installs those, so that it can report their failure in the comment.
    - name: Install Verdict
      id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - name: Compare the rubric with its base
      id: diff
      shell: bash
      # Python imports from the working folder, so this must not be the pull request's.
      working-directory: ${{ github.action_path }}
      env:
        INPUT_RUBRIC: ${{ inputs.rubric }}
        INPUT_CASES: ${{ inputs.cases }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_SPLIT: ${{ inputs.split }}
        INPUT_INPUT_COLUMN: ${{ inputs.input-column }}
        INPUT_SHEET: ${{ inputs.sheet }}
        INPUT_ENCODING: ${{ inputs.encoding }}
        INPUT_EXPECT: ${{ inputs.expect }}
        INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        INPUT_LIMIT: ${{ inputs.limit }}
        INPUT_TEXT: ${{ inputs.text }}
        INPUT_RERUN: ${{ inputs.rerun }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_EXTRAS: ${{ inputs.extras }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TITLE: ${{ inputs.title }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: exec "$RUNNER_TEMP/verdict/venv/bin/python" -m verdict_action
