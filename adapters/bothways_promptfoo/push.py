"""Imports the annotated copy, and reads it back."""

import shlex
from contextlib import suppress
from pathlib import Path

from bothways.errors import InputError
from bothways.platforms.adapter import Push, Receipt
from bothways.terms import Side
from bothways_promptfoo.annotated import Copy, Pulled
from bothways_promptfoo.evals import Eval, digest
from bothways_promptfoo.process import NotInstalledError, Promptfoo, scratch
from bothways_promptfoo.results import Json, Results
from bothways_promptfoo.variants import Ref

_VIEW = "Run `promptfoo view` and choose it from the list of evals."


def push_copy(promptfoo: Promptfoo, push: Push) -> Receipt:
    path = push.out / f"promptfoo_{push.prefix}.json"
    with scratch() as folder:
        copy = Copy(push, _variants(promptfoo, push, folder))
        if push.dry_run:
            scored = sum(row.win is not None or row.flip is not None for row in push.rows)
            return Receipt(
                lines=[f"Would write {path}, with {scored} scored rows, and import it as {copy.id}."]
            )
        copy.write(path)
        try:
            return _imported(promptfoo, path, copy.id, folder)
        except NotInstalledError:
            command = shlex.join(["promptfoo", "import", "--force", str(path)])
            return Receipt(lines=[f"Promptfoo is not installed here. Wrote {path}; import it with:", command])


def _variants(promptfoo: Promptfoo, push: Push, folder: Path) -> list[Pulled]:
    refs: dict[Side, Ref] = {"baseline": push.baseline, "candidate": push.candidate}
    distinct = {ref["content"]: ref for ref in refs.values() if ref}
    evals = {content: _found_again(promptfoo, ref, folder) for content, ref in distinct.items()}
    return [Pulled(evals[ref["content"]], ref["column"], side) for side, ref in refs.items() if ref]


def _found_again(promptfoo: Promptfoo, ref: Ref, folder: Path) -> Eval:
    """The next eval often overwrites the file, so Promptfoo's own record is the second place to look."""
    if ref["file"]:
        with suppress(InputError):
            if (found := Eval(Path(ref["file"]), ref["file"])).content == ref["content"]:
                return found
    cause = ""
    if ref["eval_id"]:
        path = folder / f"{ref['content']}.json"
        try:
            promptfoo.export(ref["eval_id"], path)
            if (found := Eval(path, ref["eval_id"])).content == ref["content"]:
                return found
        except InputError as error:
            cause = f"\n{error}"
    raise InputError(
        f"{ref['file'] or ref['eval_id']} no longer holds the outputs that were judged. Restore it, or use "
        f"`bothways run --push` on what it holds now.{cause}"
    )


def _imported(promptfoo: Promptfoo, path: Path, copy_id: str, folder: Path) -> Receipt:
    wanted = _marks(path)
    # An import would also delete the ratings that people have given in the copy.
    with suppress(InputError):
        if _stored_marks(promptfoo, copy_id, folder) == wanted:
            return Receipt(confirmed=len(wanted) - 1, lines=[f"{copy_id} is up to date. {_VIEW}"])
    promptfoo.replace(path)
    missing = len(wanted - _stored_marks(promptfoo, copy_id, folder))
    if missing:
        return Receipt(pending=missing, lines=[f"{copy_id} differs from {path}."])
    return Receipt(confirmed=len(wanted) - 1, lines=[f"Imported {copy_id}. {_VIEW}"])


def _stored_marks(promptfoo: Promptfoo, copy_id: str, folder: Path) -> set[str]:
    path = folder / "stored.json"
    promptfoo.export(copy_id, path)
    return _marks(path)


def _marks(path: Path) -> set[str]:
    """A digest of each cell's scores, and one of the column figures and the decision."""
    results = Results(path, str(path))
    cells = {digest([cell["testIdx"], cell["promptIdx"], _scores(cell)]) for cell in results.cells()}
    columns = [_scores(column.get("metrics") or {}) for column in results.at("results.prompts") or ()]
    return cells | {digest([columns, results.at("config.metadata.bothways_copy")])}


def _scores(holder: Json) -> dict[str, float]:
    # JavaScript writes 1.0 as 1.
    scores = holder.get("namedScores") or {}
    return {name: float(score) for name, score in scores.items() if name.startswith("bothways")}
