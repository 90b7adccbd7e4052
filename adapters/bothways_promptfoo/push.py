"""Imports the annotated copy, and reads it back."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bothways.errors import InputError
from bothways.platforms.adapter import Push, Receipt
from bothways_promptfoo.annotated import Copy, copy_id
from bothways_promptfoo.evals import Eval
from bothways_promptfoo.marks import StoredCopy
from bothways_promptfoo.process import NotInstalledError, Promptfoo, scratch
from bothways_promptfoo.variants import Ref

_VIEW = "Run `promptfoo view` and choose it from the list of evals."


def push_copies(promptfoo: Promptfoo, pushes: Sequence[Push]) -> list[Receipt]:
    """One copy for each eval that holds a candidate."""
    by_eval = defaultdict(list)
    for push in pushes:
        by_eval[push.candidate["content"], push.candidate["eval_id"]].append(push)
    refs = {ref["content"]: ref for push in pushes for ref in (push.baseline, push.candidate) if ref}
    with scratch() as folder:
        evals = {content: _found_again(promptfoo, ref, folder) for content, ref in refs.items()}
        return [
            _push_copy(promptfoo, each, evals, folder, ending=f"_{number}" if number > 1 else "")
            for number, each in enumerate(by_eval.values(), 1)
        ]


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


def _push_copy(
    promptfoo: Promptfoo, pushes: list[Push], evals: dict[str, Eval], folder: Path, ending: str
) -> Receipt:
    first = pushes[0]
    prefix = first.base_prefix
    path = first.out / f"promptfoo_{prefix}{ending}.json"
    name = copy_id(evals[first.candidate["content"]], prefix)
    if first.dry_run:
        rows = (row for push in pushes if push.prefix == prefix for row in push.rows)
        scored = sum(row.win is not None or row.flip is not None for row in rows)
        return Receipt(lines=[f"Would write {path}, with {scored} scored rows, and import it as {name}."])
    try:
        earlier = _exported(promptfoo, name, folder)
    except NotInstalledError:
        Copy(pushes, evals, prefix, _copy_on_disk(path, name)).write(path)
        command = shlex.join(["promptfoo", "import", "--force", str(path)])
        return Receipt(lines=[f"Promptfoo is not installed here. Wrote {path}; import it with:", command])
    except InputError:
        # Promptfoo has no such copy yet.
        earlier = None
    wanted = Copy(pushes, evals, prefix, earlier).write(path)
    # An import would also delete the ratings that people have given in the copy.
    if earlier and not wanted.missing_from(earlier.marks):
        return Receipt(confirmed=len(wanted.cells), lines=[f"{name} is up to date. {_VIEW}"])
    promptfoo.replace(path)
    if missing := wanted.missing_from(_exported(promptfoo, name, folder).marks):
        return Receipt(pending=missing, lines=[f"{name} differs from {path}."])
    return Receipt(confirmed=len(wanted.cells), lines=[f"Imported {name}. {_VIEW}"])


def _exported(promptfoo: Promptfoo, name: str, folder: Path) -> StoredCopy:
    path = folder / "stored.json"
    promptfoo.export(name, path)
    return StoredCopy(path)


def _copy_on_disk(path: Path, name: str) -> StoredCopy | None:
    with suppress(InputError):
        if (stored := StoredCopy(path)).id == name:
            return stored
    return None
