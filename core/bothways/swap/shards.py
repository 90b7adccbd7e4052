"""Splits a run over machines, and joins the parts. A shard's file is a store that holds its one run."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bothways.errors import InputError
from bothways.gate.checks import Controls
from bothways.store.database import Store, open_file
from bothways.store.records import Plan, Result, Run
from bothways.swap.spending import total_usage
from bothways.tables.atomic import replacing
from bothways.tables.chunks import batched

SHARDS = "shard-*-of-*.db"
_UNFINISHED = b"This shard of a bothways run has started and has not finished.\n"
_VERDICTS_PER_COMMIT = 1000


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard expects I/N with I from 1 to N, such as 2/4, and got {text!r}.")
    return int(match[1]), int(match[2])


def begin_shard(out: Path, shard: tuple[int, int]) -> None:
    """Marks the shard's file as unfinished, so that an earlier run's file cannot be merged in its place."""
    with replacing(_shard_path(out, shard)) as file:
        file.write(_UNFINISHED)


def export_shard(store: Store, run: Run, out: Path) -> Path:
    assert run.result and run.result.shard
    path = _shard_path(out, run.result.shard)
    with TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        with open_file(draft) as target:
            copy = target.runs.start()
            store.pairs.copy(run, target.pairs, copy)
            _copy_verdicts(store, run, target, copy, {})
            copy.plan, copy.result, copy.parser = run.plan, run.result, run.parser
            target.runs.save(copy)
        with draft.open("rb") as source, replacing(path) as file:
            shutil.copyfileobj(source, file)
    return path


def merge_shards(places: Sequence[Path], store: Store, run: Run) -> None:
    """Complete `run` from the shard files at or below `places`."""
    with ExitStack() as stack:
        stores = {path: stack.enter_context(open_file(path)) for path in _shard_files(places)}
        runs = {path: part.runs.find() for path, part in stores.items()}
        plan, results = _agreed(runs)
        first = next(iter(stores))
        contents = {path: _content(part, runs[path]) for path, part in stores.items()}
        for path, (rows, _) in contents.items():
            if rows != contents[first][0]:
                raise _differs(path, first, "categories, labels or unanswered cases")
        stores[first].pairs.copy(runs[first], store.pairs, run)
        for path, (_, positions) in contents.items():
            # Each machine pulled for itself, and may have got the rows in another order.
            moved = dict(zip(positions, contents[first][1], strict=True))
            _copy_verdicts(stores[path], runs[path], store, run, moved)
    run.plan, run.result = plan, _joined(results)
    run.parser = runs[first].parser if len({each.parser for each in runs.values()}) == 1 else 0
    store.runs.save(run)


def _shard_path(out: Path, shard: tuple[int, int]) -> Path:
    return out / SHARDS.replace("*", "{}").format(*shard)


def _shard_files(places: Sequence[Path]) -> list[Path]:
    files: list[Path] = []
    for place in places:
        found = [place] if place.is_file() else sorted(place.rglob(SHARDS))
        if not found:
            raise InputError(f"{place} holds no {SHARDS} file. Give the --out folder of each `run --shard`.")
        files += found
    for path in files:
        if path.stat().st_size <= len(_UNFINISHED):
            raise InputError(
                f"The shard {path} did not finish. Run its `bothways run` command again, then merge."
            )
    return files


def _agreed(runs: dict[Path, Run]) -> tuple[Plan, list[Result]]:
    plans, results = [], []
    for path, run in runs.items():
        if not (run.plan and run.result and run.result.shard):
            raise InputError(f"{path} does not hold a shard. Give the files that `run --shard` wrote.")
        plans.append(run.plan)
        results.append(run.result)
        for name in ("pairs_digest", "judge", "rules", "calibration", "repeats", "seed"):
            if getattr(run.plan, name) != getattr(plans[0], name):
                raise _differs(path, next(iter(runs)), name.removesuffix("_digest"))
    shards = sorted(result.shard for result in results if result.shard)
    parts = shards[0][1]
    if shards != [(part, parts) for part in range(1, parts + 1)]:
        given = ", ".join(f"{part}/{whole}" for part, whole in shards)
        raise InputError(f"The shards given are {given}. A merge needs each of 1 to {parts} exactly once.")
    return plans[0], results


def _differs(path: Path, first: Path, what: str) -> InputError:
    return InputError(f"{path} differs from {first} in its {what}. Run every shard with one command.")


def _content(store: Store, run: Run) -> tuple[list[tuple[str, ...]], list[int]]:
    """What the gate reads besides the verdicts, and the pairs' positions, both in an order that all shards share."""
    pairs = sorted(
        ((pair.case, pair.key, pair.category or "", pair.label or ""), pair.position)
        for pair in store.pairs.judged(run)
    )
    skipped = sorted((row.case, row.reason, row.category or "") for row in store.pairs.skipped(run))
    return [*(row for row, _ in pairs), *skipped], [position for _, position in pairs]


def _copy_verdicts(source: Store, run: Run, target: Store, copy: Run, moved: Mapping[int, int]) -> None:
    numbers: dict[int, int] = {}
    for chunk in batched(source.verdicts.everything(run), _VERDICTS_PER_COMMIT):
        new = {number: answer for _, number, answer in chunk if number not in numbers}
        numbers.update(
            zip(new, (each.number for each in target.verdicts.add(list(new.values()))), strict=True)
        )
        target.verdicts.show(
            copy,
            (
                (at._replace(position=moved.get(at.position, at.position)), numbers[old])
                for at, old, _ in chunk
            ),
        )


def _joined(results: Sequence[Result]) -> Result:
    def worst(controls: Sequence[Controls | None]) -> Controls | None:
        return min(filter(None, controls), key=lambda each: each.found, default=None)

    names = dict.fromkeys(name for result in results for name in result.criteria_controls)
    by_criterion = {name: worst([result.criteria_controls.get(name) for result in results]) for name in names}
    return Result(
        usage=total_usage([result.usage for result in results]),
        member_usage=[
            total_usage(each) for each in zip(*(result.member_usage for result in results), strict=True)
        ],
        controls=worst([result.controls for result in results]),
        criteria_controls={name: each for name, each in by_criterion.items() if each},
        notes=list(dict.fromkeys(note for result in results for note in result.notes)),
    )
