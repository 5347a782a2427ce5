# Gates a pull request against its base. Copy it to .github/workflows/, and set BUILD and WORKLOAD.
# It expects mutscope's source in third_party/mutscope, and a budget in ci/pull-request.budget.
name: contention

on: pull_request

permissions:
  contents: read

env:
  BUILD: make -j4
  WORKLOAD: ./optimizer --threads 4 testdata/large.graph

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          path: head
          submodules: true
      - uses: actions/checkout@v4
        with:
          path: base
          submodules: true
          ref: ${{ github.event.pull_request.base.sha }}

      - name: Build mutscope
        run: |
          head/third_party/mutscope/bootstrap build
          echo "$PWD/head/third_party/mutscope/build" >>"$GITHUB_PATH"

      - name: Build both sides
        run: for side in base head; do (cd "$side" && sh -c "$BUILD"); done

      # Status 3 means that a rule could not be decided. It warns, and does not block.
      - name: Compare them
        run: |
          status=0
          mutscope check --budget head/ci/pull-request.budget --runs 8 --timeout 5m \
            --markdown "$GITHUB_STEP_SUMMARY" --keep-traces traces \
            --baseline-command "env -C base $WORKLOAD" -- sh -c "exec env -C head $WORKLOAD" ||
            status=$?
          if [ "$status" != 3 ]; then exit "$status"; fi
          echo "::warning::mutscope could not decide every rule"

      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: mutscope-traces
          path: traces
