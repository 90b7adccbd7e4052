"""Results version 2 numbers nothing: only its table says which outputs belong to one test."""

from typing import Any

from bothways.errors import InputError
from bothways_promptfoo.documents import WRITE_JSON

_AFTER_REASON = "\n---\n"


def row_cells(row: Any, number: int, name: str) -> list[dict[str, Any]]:
    try:
        return [
            _cell(output) | {"testIdx": number, "promptIdx": column, "testCase": row["test"]}
            for column, output in enumerate(row["outputs"])
            if output
        ]
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{name}: row {number + 1} of results.table is malformed. {WRITE_JSON}") from None


def _cell(output: dict[str, Any]) -> dict[str, Any]:
    text, grading = output["text"], output.get("gradingResult")
    cell = {key: output[key] for key in ("score", "namedScores", "latencyMs", "cost") if key in output} | {
        "success": output["pass"],
        "gradingResult": grading,
        "provider": {"id": output.get("provider", "")},
        "prompt": {"raw": output["prompt"], "label": ""},
    }
    if output["pass"]:
        return cell | {"failureReason": 0, "response": {"output": text}}
    # Only an output is graded.
    if not grading:
        return cell | {"failureReason": 2, "error": text}
    answer = text.removeprefix(grading["reason"] + _AFTER_REASON)
    return cell | {"failureReason": 1, "error": grading["reason"], "response": {"output": answer}}
