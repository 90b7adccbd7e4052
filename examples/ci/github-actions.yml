# Save as .github/workflows/bothways.yml. Replace OWNER, COMMIT, MODEL and the SOURCE.
name: bothways

on:
  pull_request:
  # Pull requests can read the default branch's cache, but not one another's.
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install "bothways[all] @ git+https://github.com/OWNER/bothways@COMMIT"

      - name: Restore the verdicts
        id: verdicts
        uses: actions/cache/restore@v5
        with:
          path: .bothways
          # A cache never changes, so each attempt saves its own and starts from the newest.
          key: bothways-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: bothways-

      # The step fails unless the decision is pass. The report appears in the job summary.
      - name: Compare the variants
        run: bothways run evals/pairs.jsonl --judge openai:MODEL
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - name: Save the verdicts, also after a failure
        if: always() && steps.verdicts.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: .bothways
          key: ${{ steps.verdicts.outputs.cache-primary-key }}

      - name: Keep the reports
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: bothways-report-${{ github.run_attempt }}
          path: out/
