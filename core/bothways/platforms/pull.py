"""Streams a matchup's pairs into the store, so that all input is checked before any call."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from bothways.errors import InputError
from bothways.judges.base import Reply
from bothways.model import ORDERS
from bothways.pairs.blinding import Blinder
from bothways.pairs.outputs import Recorded, Row, Rows
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.pairing import (
    Coverage,
    Key,
    by_case,
    by_named_key,
    by_platform_key,
    pair_row,
    pair_variants,
)
from bothways.pairs.prepare import PairMaker, Rendered, rendered
from bothways.pairs.render import digest
from bothways.platforms.sources import Chosen, Matchup, Pulled
from bothways.settings import Settings
from bothways.store.database import Store
from bothways.store.records import Run, StoredVariant
from bothways.store.verdicts import Showing
from bothways.tables.chunks import chunks

_CHUNK_PAIRS = 5000
_CHUNK_CHARACTERS = 8_000_000
_NO_PUSH = "a file or list of pairs has no platform to write to"


class Item(NamedTuple):
    made: Pair | Skipped
    recorded: tuple[Recorded, Recorded] | None = None


@dataclass
class Stored:
    """What was pulled."""

    baseline: StoredVariant
    candidate: StoredVariant
    notes: list[str] = field(default_factory=list)
    recorded_by: str | None = None
    # A file's columns that the judge does not see.
    unseen_columns: list[str] = field(default_factory=list)
    pairs: int = 0
    masked: int = 0
    categorised: int = 0
    labelled: int = 0
    # A sum of digests, so that row order does not matter.
    _sum: int = 0

    @property
    def pairs_digest(self) -> str:
        return f"{self._sum % 2**128:032x}"

    def count(self, pair: Pair) -> None:
        self.pairs += 1
        self.masked += pair.masked
        self.categorised += pair.category is not None
        self.labelled += pair.label is not None
        self._sum += int(digest(pair.case, pair.key), 16)


def pull(matchup: Matchup | Pulled, store: Store, run: Run, settings: Settings, *, recorded: bool) -> Stored:
    if isinstance(matchup, Pulled):
        stored, items = _from_rows(matchup, settings, recorded=recorded)
    elif recorded:
        raise InputError(
            "--judge recorded needs one file of pairs with their verdicts. Name a judge to call."
        )
    else:
        stored, items = _from_variants(matchup, settings)
    reasons: Counter[str] = Counter()
    for chunk in chunks(items, most=_CHUNK_PAIRS, size=_characters, room=_CHUNK_CHARACTERS):
        _save(chunk, stored, store, run)
        if stored.pairs > settings.max_pairs:
            raise InputError(
                f"{stored.candidate.source} has over {settings.max_pairs:,} pairs, the most in a run (`max_pairs`). "
                "Compare a sample of the cases."
            )
        reasons.update(item.made.reason for item in chunk if isinstance(item.made, Skipped))
    if not stored.pairs:
        raise InputError(_nothing_to_judge(stored.candidate.source, reasons))
    stored.notes += _without_effect(settings, stored, matchup)
    return stored


def _without_effect(settings: Settings, stored: Stored, matchup: Matchup | Pulled) -> Iterator[str]:
    """No errors, since one bothways.toml may serve several sources."""
    sides = () if isinstance(matchup, Pulled) else (matchup.baseline, matchup.candidate)
    if (settings.since or settings.until) and not any(side.variant.windowed for side in sides):
        yield "Every row was used: --since and --until apply only to a selection of traces or logs."
    if "category_by" in settings.model_fields_set and not stored.categorised:
        yield f"No pair has a category under {settings.category_by!r}. Check --category-by."
    if settings.label_score and not stored.labelled:
        yield f"No pair has the score {settings.label_score!r} on both outputs, so none has a label."


def _nothing_to_judge(source: str, reasons: Counter[str]) -> str:
    if "no_verdict" in reasons:
        return (
            f"{source} has no row with verdicts in both orders. Fill the columns verdict_baseline_first and "
            "verdict_candidate_first, or name a judge to call."
        )
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common()) or "none"
    return f"{source} gave no pair to judge (outputs skipped: {skipped}). Check that both variants answered the same cases."


def _from_rows(pulled: Pulled, settings: Settings, *, recorded: bool) -> tuple[Stored, Iterator[Item]]:
    rows = pulled.content
    assert isinstance(rows, Rows)
    baseline, candidate = (
        StoredVariant(name=name, platform=pulled.platform, source=pulled.source, unpushable=_NO_PUSH)
        for name in (rows.baseline_name, rows.candidate_name)
    )
    maker = PairMaker(Blinder([*rows.model_names, *settings.mask]), settings.category_by)
    items = (item for row in rows.rows for item in _row_items(row, maker, recorded=recorded))
    return Stored(baseline, candidate, recorded_by=rows.recorded_by), items


def _row_items(row: Row | Skipped, maker: PairMaker, *, recorded: bool) -> list[Item]:
    if isinstance(row, Skipped):
        return [Item(row)]
    candidate = rendered(row.candidate, "candidate", row.place)
    baseline = rendered(row.baseline, "baseline", row.place, like=candidate)
    verdicts = (
        (row.baseline_first, row.candidate_first) if row.baseline_first and row.candidate_first else None
    )
    if recorded and verdicts and baseline.usable and candidate.usable:
        return [Item(maker.pair(baseline, candidate, row.label), verdicts)]
    made = pair_row(baseline, candidate, maker, row.label)
    if recorded and isinstance(made[0], Pair) and not made[0].identical:
        made = [maker.skipped(item, "no_verdict") for item in (baseline, candidate)]
    return [Item(item) for item in made]


def _from_variants(matchup: Matchup, settings: Settings) -> tuple[Stored, Iterator[Item]]:
    baseline, candidate = matchup.baseline, matchup.candidate
    outputs = baseline.outputs, candidate.outputs
    _refuse_shared_rows(matchup)
    variants = baseline.variant, candidate.variant
    blinder = Blinder([*variants[0].model_names, *variants[1].model_names, *settings.mask])
    maker = PairMaker(blinder, settings.category_by, not any(variant.is_reference for variant in variants))
    stored = Stored(baseline.stored(), candidate.stored(), [matchup.note] if matchup.note else [])
    coverage = Coverage(variants[1].was_asked, variants[0].pending, variants[1].pending, settings.partial)
    made = pair_variants(
        *outputs, maker, _key(matchup, settings), named=bool(settings.pair_by), coverage=coverage
    )
    return stored, map(Item, made)


def _key(matchup: Matchup, settings: Settings) -> Key:
    if settings.pair_by:
        return by_named_key(settings.pair_by)
    space = matchup.baseline.variant.key_space
    return by_platform_key if space and space == matchup.candidate.variant.key_space else by_case


def _refuse_shared_rows(matchup: Matchup) -> None:
    """Two filters that overlap would pair a row with itself, which is a free tie."""
    baseline, candidate = matchup.baseline, matchup.candidate
    if baseline.pulled.platform != candidate.pulled.platform:
        return
    taken = {_address(baseline, item) for item in baseline.outputs if item.output.ref is not None}
    for item in candidate.outputs:
        if item.output.ref is not None and _address(candidate, item) in taken:
            raise InputError(
                f"{item.place} belongs to the baseline as well. Narrow the sources so that no row is in both."
            )


def _address(chosen: Chosen, item: Rendered) -> bytes:
    return orjson.dumps([item.output.url or chosen.variant.ref, item.output.ref])


def _characters(item: Item) -> int:
    made = item.made
    return len(made.task) + len(made.baseline) + len(made.candidate) if isinstance(made, Pair) else 0


def _save(chunk: list[Item], stored: Stored, store: Store, run: Run) -> None:
    pairs: list[tuple[int, Pair]] = []
    recorded: dict[Showing, Reply] = {}
    for made, verdicts in chunk:
        if isinstance(made, Pair):
            for order, given in zip(ORDERS, verdicts or (), strict=False):
                recorded[Showing(stored.pairs, order)] = Reply(verdict=given.verdict, text=given.reply)
            pairs.append((stored.pairs, made))
            stored.count(made)
    store.pairs.add(run, pairs, (made for made, _ in chunk if isinstance(made, Skipped)))
    store.verdicts.record(run, recorded)
