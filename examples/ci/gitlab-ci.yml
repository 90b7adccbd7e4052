# Add to .gitlab-ci.yml. Replace OWNER, COMMIT, MODEL and the SOURCE.
# Set OPENAI_API_KEY as a masked CI/CD variable.
bothways:
  image: python:3.13
  before_script:
    - pip install "bothways[all] @ git+https://github.com/OWNER/bothways@COMMIT"
  script:
    # The job fails unless the decision is pass.
    - bothways run evals/pairs.jsonl --judge openai:MODEL --format junit --format markdown
  cache:
    key: bothways-$CI_COMMIT_REF_SLUG
    fallback_keys:
      - bothways-$CI_DEFAULT_BRANCH
    paths:
      - .bothways/
    # Verdicts are paid for, so they are kept after a failure too.
    when: always
  artifacts:
    when: always
    paths:
      - out/
    reports:
      junit: out/**/report.junit.xml
