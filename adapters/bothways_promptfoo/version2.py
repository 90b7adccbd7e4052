"""Results version 2 numbers nothing: only its table says which outputs belong to one test."""

from collections.abc import Iterator
from typing import Any

from bothways.errors import InputError
from bothways_promptfoo.documents import WRITE_JSON
from bothways_promptfoo.model import ASSERTION_FAILED, ERRORED, PASSED

_AFTER_REASON = "\n---\n"


def table_cells(rows: list[Any], var_names: Any, name: str) -> Iterator[dict[str, Any]]:
    for number, row in enumerate(rows):
        try:
            # The earliest rows hold only the values of their vars, under the names in the table's head.
            test = row.get("test") or {"vars": dict(zip(var_names, row["vars"], strict=True))}
            yield from (
                _cell(output) | {"testIdx": number, "promptIdx": column, "testCase": {"vars": {}} | test}
                for column, output in enumerate(row["outputs"])
                if output
            )
        except (KeyError, TypeError, AttributeError, ValueError):
            raise InputError(
                f"{name}: row {number + 1} of results.table is malformed. {WRITE_JSON}"
            ) from None


def _cell(output: dict[str, Any]) -> dict[str, Any]:
    text, grading = output["text"], output.get("gradingResult")
    cell = {key: output[key] for key in ("score", "namedScores", "latencyMs", "cost") if key in output} | {
        "success": output["pass"],
        "gradingResult": grading,
        "provider": {"id": output.get("provider", "")},
        "prompt": {"raw": output.get("prompt", ""), "label": ""},
    }
    if output["pass"]:
        return cell | {"failureReason": PASSED, "response": {"output": text}}
    reason, answer = _split(text, (grading or {}).get("reason") or "")
    # After a provider's error, Promptfoo leaves the answer empty or writes the error there again.
    if not grading and answer in ("", reason):
        return cell | {"failureReason": ERRORED, "error": reason}
    return cell | {"failureReason": ASSERTION_FAILED, "error": reason, "response": {"output": answer}}


def _split(text: str, graded_reason: str) -> tuple[str, str]:
    """A failed cell's text is its reason, a line of dashes, and then the answer."""
    if graded_reason and (text.startswith(graded_reason + _AFTER_REASON) or _AFTER_REASON not in text):
        return graded_reason, text.removeprefix(graded_reason + _AFTER_REASON)
    reason, _, answer = text.partition(_AFTER_REASON)
    return reason, answer
