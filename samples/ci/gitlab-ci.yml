# Gates a merge request against its base. Include it in .gitlab-ci.yml, and set BUILD and WORKLOAD.
# It expects mutscope's source in third_party/mutscope, and a budget in ci/pull-request.budget.
contention:
  image: debian:12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    BUILD: make -j4
    WORKLOAD: ./optimizer --threads 4 testdata/large.graph
  script:
    - apt-get update && apt-get install -y --no-install-recommends ca-certificates git
    - git fetch origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    # A copy has the submodules, and leaves no mark in a checkout that the runner may use again.
    - cp -a . /tmp/base
    - git -C /tmp/base checkout --detach "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - git -C /tmp/base submodule update --init
    - third_party/mutscope/bootstrap build
    - for side in /tmp/base .; do (cd "$side" && sh -c "$BUILD"); done
    - >
      third_party/mutscope/build/mutscope check --budget ci/pull-request.budget
      --runs 8 --timeout 5m --junit mutscope.xml --keep-traces traces
      --baseline-command "env -C /tmp/base $WORKLOAD" -- sh -c "exec env -C . $WORKLOAD"
  # Status 3 means that a rule could not be decided. It warns, and does not block.
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    paths:
      - traces
    reports:
      junit: mutscope.xml
