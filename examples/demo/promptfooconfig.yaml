description: Support bot, current against rewritten
prompts:
  - label: support
    raw: |-
      Answer the customer from the shop's policy.
      Policy: {{policy}}
      Customer: {{question}}
providers:
  - id: file://bot.cjs
    label: current
    config: { wrongFigure: 0.2, noAnswer: 0.25 }
  - id: file://bot.cjs
    label: rewritten
    config: { wrongFigure: 0.08, noAnswer: 0.08, greeting: "Thanks for asking. " }
tests: file://tests.csv
