description: Support bot, current against rewritten
prompts:
  - label: support
    raw: |-
      Answer the customer from the shop's policy.
      Policy: {{policy}}
      Customer: {{question}}
providers:
  - id: file://../demo/bot.cjs
    label: current
    config: { wrongFigure: 0.2, noAnswer: 0.25 }
  - id: file://../demo/bot.cjs
    label: rewritten
    config: { wrongFigure: 0.08, noAnswer: 0.08, greeting: "Thanks for asking. " }
tests: file://../demo/tests.csv
defaultTest:
  assert:
    - type: not-contains
      value: help centre

# python -m bothways_promptfoo.hook > bothways.cjs
extensions:
  - file://bothways.cjs:afterAll
metadata:
  bothways: [--judge, "python:../demo/judges.py:checks_facts", --push]
