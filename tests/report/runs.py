"""Small runs with known verdicts."""

import json
from pathlib import Path

import bothways

WIN, LOSS, TIE = ("B", "A"), ("A", "B"), ("TIE", "TIE")
FLIP, UNSTABLE, INVALID = ("A", "A"), ("TIE", "A"), ("INVALID", "A")
FORMATS = ["markdown", "junit", "csv"]
VERDICTS_FOR = {
    "pass": [WIN] * 50 + [LOSS] * 10,
    "fail": [WIN] * 10 + [LOSS] * 50,
    "inconclusive": [WIN, LOSS] * 30,
    "judge_unreliable": [FLIP] * 40 + [WIN] * 20,
    "too_few": [WIN] * 5,
}
HOSTILE = (
    '=HYPERLINK("http://127.0.0.1:9") </script><script>window.hit=1</script><img src=x onerror="window.hit=1"> '
    "<!-- [red]rich[/red] \x1b[2J\x1b]0;title\x07 \u202e {{ 7*7 }} ]]> &amp;\n\n| a | b |\n| - | - |\n# [x](y) **z**"
)


def pairs(verdicts, task="Question", **shared):
    return [
        {
            "id": f"p{number}",
            "input": f"{task} {number}",
            "baseline": f"old {number}",
            "candidate": f"new {number}",
            "verdict_baseline_first": one,
            "verdict_candidate_first": other,
            "raw_baseline_first": f"first reason {number}",
            "raw_candidate_first": f"second reason {number}",
        }
        | shared
        for number, (one, other) in enumerate(verdicts)
    ]


def hostile_pairs():
    """With the hostile text wherever a user's text can stand."""
    texts = dict.fromkeys(("id", "category", "reference", "baseline", "raw_baseline_first"), HOSTILE)
    rows = pairs([INVALID, WIN], HOSTILE, candidate=f"{HOSTILE}!", **texts)
    return [*rows, {"id": HOSTILE, "input": HOSTILE, "baseline": HOSTILE, "candidate": None}]


def recorded(rows, judge="recorded", **settings):
    return bothways.compare(rows, judge=judge, **{"out": "out", "formats": FORMATS} | settings)


def saved(rows, name="pairs.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return name


def text_of(name):
    return Path("out", name).read_text(encoding="utf-8")


def listed_pairs():
    return [json.loads(line) for line in Path("out/pairs.jsonl").read_bytes().splitlines()]


def prefers_new(task, a, b):
    return "A" if a.startswith("new") else "B"
