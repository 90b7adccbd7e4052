"""Builds results files with the fields of Promptfoo's own that a comparison and an import need."""

import json
from pathlib import Path


def cell(test, column, output, variables=None, *, prompt=None, case=None, **fields):
    """An output of None is a provider's error."""
    variables = {"question": f"Question {test}?"} if variables is None else variables
    failed = output is None
    return {
        "testIdx": test,
        "promptIdx": column,
        "provider": {"id": "file://bot.js", "label": f"v{column}"},
        "prompt": {"raw": prompt or " ".join(map(str, variables.values())), "label": "{{question}}"},
        "testCase": {"vars": variables, **(case or {})},
        "vars": variables,
        "response": {"error": "API error: 500"} if failed else {"output": output},
        "success": not failed,
        "score": int(not failed),
        "failureReason": 2 * failed,
        "namedScores": {},
        **fields,
    }


def results(cells, eval_id="eval-test", template="{{question}}", **config):
    """`template` may be a list, with one for each column."""
    count = 1 + max(each["promptIdx"] for each in cells)
    templates = [template] * count if isinstance(template, str) else template
    columns = [{"raw": raw, "label": raw, "provider": f"v{at}"} for at, raw in enumerate(templates)]
    body = {"version": 3, "timestamp": "2026-01-01T00:00:00.000Z", "prompts": columns, "results": cells}
    return {"evalId": eval_id, "results": body, "config": config}


def save(name, cells, **options):
    """Returns the SOURCE."""
    options.setdefault("eval_id", f"eval-{Path(name).stem}")
    Path(name).write_text(json.dumps(results(cells, **options)))
    return f"promptfoo:{name}"


def load(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))
