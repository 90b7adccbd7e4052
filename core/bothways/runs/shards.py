"""Splits a run over machines, and joins the parts. A shard's file is a store that holds its one run."""

import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bothways.errors import InputError
from bothways.store.database import Store, open_file
from bothways.store.records import Plan, Result, Run, Usage
from bothways.tables.atomic import replacing
from bothways.tables.chunks import chunks

SHARDS = "shard-*-of-*.db"
_CHUNK = 1000


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {text!r} is no part. Write I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


def export_shard(store: Store, run: Run, out: Path) -> Path:
    assert run.result and run.result.shard
    path = out / SHARDS.replace("*", "{}").format(*run.result.shard)
    with TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        with open_file(draft) as target:
            copy = target.runs.start()
            copy_pairs(store, run, target, copy)
            _copy_verdicts(
                store, run, target, copy, {pair.position: pair.position for pair in store.pairs.judged(run)}
            )
            copy.plan, copy.result = run.plan, run.result
            target.runs.save(copy)
        with draft.open("rb") as source, replacing(path) as file:
            shutil.copyfileobj(source, file)
    return path


def merge_shards(places: Sequence[Path], store: Store, run: Run) -> None:
    """Complete `run` from the shard files at or below `places`."""
    with ExitStack() as stack:
        stores = {path: stack.enter_context(open_file(path)) for path in _shard_files(places)}
        runs = {path: part.runs.find() for path, part in stores.items()}
        run.plan, results = _agreed(runs)
        first = next(iter(stores))
        copy_pairs(stores[first], runs[first], store, run)
        positions = _by_content(store, run)
        for path, part in stores.items():
            # Each machine pulled for itself, and may have got the rows in another order.
            moved = dict(zip(_by_content(part, runs[path]), positions, strict=True))
            _copy_verdicts(part, runs[path], store, run, moved)
    controls = [result.controls for result in results if result.controls]
    run.result = Result(
        usage=_total([result.usage for result in results]),
        controls=min(controls, key=lambda each: each.found, default=None),
    )
    store.runs.save(run)


def _shard_files(places: Sequence[Path]) -> list[Path]:
    files: list[Path] = []
    for place in places:
        found = [place] if place.is_file() else sorted(place.rglob(SHARDS))
        if not found:
            raise InputError(f"{place} holds no {SHARDS} file. Give the --out folder of each `run --shard`.")
        files += found
    return files


def _agreed(runs: dict[Path, Run]) -> tuple[Plan, list[Result]]:
    plans, results = [], []
    for path, run in runs.items():
        if not (run.plan and run.result and run.result.shard):
            raise InputError(f"{path} is no shard. Give the files that `run --shard` wrote.")
        plans.append(run.plan)
        results.append(run.result)
        for name in ("pairs_digest", "judge", "rules", "calibration", "repeats", "seed"):
            if getattr(run.plan, name) != getattr(plans[0], name):
                differs = name.removesuffix("_digest")
                raise InputError(
                    f"{path} differs from {next(iter(runs))} in its {differs}. Run every shard with one command."
                )
    shards = sorted(result.shard for result in results if result.shard)
    parts = shards[0][1]
    if shards != [(part, parts) for part in range(1, parts + 1)]:
        given = ", ".join(f"{part}/{whole}" for part, whole in shards)
        raise InputError(f"The shards given are {given}. A merge needs each of 1 to {parts} exactly once.")
    return plans[0], results


def _by_content(store: Store, run: Run) -> list[int]:
    return [
        pair.position
        for pair in sorted(store.pairs.judged(run), key=lambda pair: (pair.case, pair.key, pair.id))
    ]


def copy_pairs(source: Store, run: Run, target: Store, copy: Run) -> None:
    pairs = ((pair.position, source.pairs.get(run, pair.position)) for pair in source.pairs.judged(run))
    for chunk in chunks(pairs, most=_CHUNK):
        target.pairs.add(copy, chunk)
    target.pairs.add(copy, [], source.pairs.skipped(run))


def _copy_verdicts(source: Store, run: Run, target: Store, copy: Run, moved: dict[int, int]) -> None:
    for chunk in chunks(source.verdicts.everything(run), most=_CHUNK):
        stored = target.verdicts.add([answer for _, _, answer in chunk])
        showings = (showing._replace(position=moved[showing.position]) for showing, _, _ in chunk)
        target.verdicts.show(copy, zip(showings, (each.number for each in stored), strict=True))


def _total(usages: Sequence[Usage]) -> Usage:
    known = {
        name: [v for usage in usages if (v := getattr(usage, name)) is not None]
        for name in Usage.model_fields
    }
    return Usage(**{name: sum(values) for name, values in known.items() if values})
