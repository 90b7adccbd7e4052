# Compares each merge request's Promptfoo eval with main's, and keeps one comment up to date.
# Add to .gitlab-ci.yml, and replace OWNER, COMMIT and MODEL. Add two CI/CD variables, masked and not protected:
# OPENAI_API_KEY, and GITLAB_TOKEN, a project access token with the Reporter role and the api scope.
bothways:
  image: node:24
  interruptible: true
  rules:
    # With merged results pipelines, use $CI_MERGE_REQUEST_TARGET_BRANCH_SHA here.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables:
        MAIN_SHA: $CI_MERGE_REQUEST_DIFF_BASE_SHA
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables:
        MAIN_SHA: $CI_COMMIT_SHA
  variables:
    GIT_DEPTH: "0"
    # The job goes on after a failed assertion, since that output is compared too.
    PROMPTFOO_FAILED_TEST_EXIT_CODE: "0"
    # With main's responses at hand, a prompt that did not change gives the same outputs and costs nothing.
    PROMPTFOO_CACHE_PATH: .main-eval/responses
  # Without `unprotect`, main's caches are hidden from branches that are not protected.
  cache:
    - key: promptfoo-$MAIN_SHA
      paths: [.main-eval/]
      unprotect: true
      when: always
    - key: bothways-$CI_COMMIT_REF_SLUG
      fallback_keys: [bothways-$CI_DEFAULT_BRANCH]
      paths: [.bothways/]
      unprotect: true
      # Verdicts are paid for, so they are kept after a failure too.
      when: always
  before_script:
    - apt-get update && apt-get install --yes jq pipx
    - PIPX_BIN_DIR=/usr/local/bin pipx install "bothways[all] @ git+https://github.com/OWNER/bothways@COMMIT"
    - npm install --global promptfoo@0.126.0
  script:
    - |
      if [ -z "$OPENAI_API_KEY" ]; then
        echo "Forks get no secrets. Review the change, then run its pipeline in this project."
        exit 1
      fi
    # This evaluates on main, and on a merge request if main has no result yet or its cache has expired.
    - |
      mkdir -p .main-eval out
      if [ ! -f .main-eval/results.json ]; then
        git checkout --quiet "$MAIN_SHA"
        if [ -f promptfooconfig.yaml ]; then promptfoo eval --no-table -o .main-eval/results.json; fi
        git checkout --quiet "$CI_COMMIT_SHA"
      fi
    - if [ -z "$CI_MERGE_REQUEST_IID" ]; then exit 0; fi
    - |
      if [ -z "$(git ls-tree "$MAIN_SHA" promptfooconfig.yaml)" ] && [ -f promptfooconfig.yaml ]; then
        echo "Nothing was compared: this merge request adds the first eval." > out/report.md
        exit 0
      fi
    - promptfoo eval --no-table -o out/branch.json
    # The job fails unless the decision is pass.
    - bothways run promptfoo:.main-eval/results.json promptfoo:out/branch.json --judge openai:MODEL --format markdown --format junit
  after_script:
    - if [ -z "$CI_MERGE_REQUEST_IID" ] || [ -z "$GITLAB_TOKEN" ] || [ "$CI_JOB_STATUS" = canceled ]; then exit 0; fi
    - |
      api() { curl --silent --show-error --fail-with-body --header "PRIVATE-TOKEN: $GITLAB_TOKEN" "$@"; }
      notes="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      mkdir -p out
      [ -f out/report.md ] || echo "The comparison did not finish. The job's log has the cause." > out/report.md
      jq --raw-input --slurp '{body: ("<!-- bothways -->\n" + .)}' out/report.md > comment.json
      api "$notes?sort=asc&per_page=100" > comments.json
      id=$(jq 'map(select(.body | startswith("<!-- bothways -->")))[0].id' comments.json)
      if [ "$id" = null ]; then
        api --json @comment.json "$notes" > /dev/null
      else
        api --json @comment.json --request PUT "$notes/$id" > /dev/null
      fi
  artifacts:
    when: always
    paths: [out/]
    reports:
      junit: out/**/report.junit.xml
