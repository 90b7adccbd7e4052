# Compares each pull request's Promptfoo eval with main's, and keeps one comment up to date.
# Save as .github/workflows/bothways.yml. Replace OWNER, COMMIT and MODEL, and add the secret OPENAI_API_KEY.
name: bothways

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  # For the comment.
  pull-requests: write

# Otherwise a slow run for an older commit could write the comment last.
concurrency:
  group: bothways-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

env:
  # The job goes on after a failed assertion, since that output is compared too.
  PROMPTFOO_FAILED_TEST_EXIT_CODE: "0"
  # With main's responses at hand, a prompt that did not change gives the same outputs and costs nothing.
  PROMPTFOO_CACHE_PATH: .main-eval/responses

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      # A skipped job would count as a success, so a run without the key fails.
      - name: Check for the key
        id: key
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          if [ -z "$OPENAI_API_KEY" ]; then
            echo "::error::Forks get no secrets. Review the change, then push it to a branch of this repository."
            exit 1
          fi

      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v6
        with:
          node-version: "24"
      - name: Install
        run: |
          pip install "bothways[all] @ git+https://github.com/OWNER/bothways@COMMIT"
          npm install --global promptfoo@0.126.0

      # A pull request is checked out as a merge, whose first parent is main.
      - name: Find main's commit
        id: main
        run: |
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then commit=HEAD^1; else commit=HEAD; fi
          echo "sha=$(git rev-parse "$commit")" >> "$GITHUB_OUTPUT"

      - name: Restore main's result
        id: result
        uses: actions/cache/restore@v5
        with:
          path: .main-eval
          key: promptfoo-${{ steps.main.outputs.sha }}

      # This runs on main, and on a pull request if main has no result yet or its cache has expired.
      - name: Evaluate main
        if: steps.result.outputs.cache-hit != 'true'
        env:
          MAIN_SHA: ${{ steps.main.outputs.sha }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          mkdir -p .main-eval
          git checkout --quiet "$MAIN_SHA"
          if [ -f promptfooconfig.yaml ]; then promptfoo eval --no-table -o .main-eval/results.json; fi
          git checkout --quiet "$GITHUB_SHA"

      - name: Keep main's result
        if: steps.result.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: .main-eval
          key: promptfoo-${{ steps.main.outputs.sha }}

      - name: Restore the verdicts
        id: verdicts
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v5
        with:
          path: .bothways
          # A cache never changes, so each attempt saves its own and starts from the newest.
          key: bothways-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: bothways-

      # The step fails unless the decision is pass. The report also appears in the job summary.
      - name: Evaluate the pull request and compare
        if: github.event_name == 'pull_request'
        env:
          MAIN_SHA: ${{ steps.main.outputs.sha }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          mkdir -p out
          if [ -z "$(git ls-tree "$MAIN_SHA" promptfooconfig.yaml)" ] && [ -f promptfooconfig.yaml ]; then
            echo "Nothing was compared: this pull request adds the first eval." > out/report.md
            exit 0
          fi
          promptfoo eval --no-table -o out/branch.json
          bothways run promptfoo:.main-eval/results.json promptfoo:out/branch.json --judge openai:MODEL --format markdown

      - name: Save the verdicts, also after a failure
        if: always() && steps.verdicts.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: .bothways
          key: bothways-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Write or update the comment
        if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.key.outcome == 'success' }}
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          api() { curl --silent --show-error --fail-with-body --header "Authorization: Bearer $TOKEN" "$@"; }
          issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          mkdir -p out
          [ -f out/report.md ] || echo "The comparison did not finish. The job's log has the cause." > out/report.md
          jq --raw-input --slurp '{body: ("<!-- bothways -->\n" + .)}' out/report.md > comment.json
          api "$issues/$NUMBER/comments?per_page=100" > comments.json
          id=$(jq 'map(select(.user.type == "Bot" and (.body | startswith("<!-- bothways -->"))))[0].id' comments.json)
          if [ "$id" = null ]; then
            api --json @comment.json "$issues/$NUMBER/comments" > /dev/null
          else
            api --json @comment.json --request PATCH "$issues/comments/$id" > /dev/null
          fi

      - name: Keep the reports
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        uses: actions/upload-artifact@v7
        with:
          name: bothways-report-${{ github.run_attempt }}
          path: out/
