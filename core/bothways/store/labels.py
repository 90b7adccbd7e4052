"""Labels from review. They belong to a pair's texts, and so carry over to later runs."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bothways.model import OVERALL, Label, LabelOrigin, ReviewLabel
from bothways.pairs.render import digest
from bothways.resolve.outcomes import JudgedPair
from bothways.resolve.votes import majority
from bothways.store.records import Run
from bothways.store.transactions import writing

# The reviewer of the labels that store format 1 held.
UNNAMED = ""


def label_criterion(run: Run, name: str) -> str:
    """What a label on this criterion is stored under: the name and a digest of the text.

    An answer to one question says nothing about another that was later given the same name.
    """
    if name == OVERALL:
        return OVERALL
    assert run.plan
    return f"{name}_{digest(*run.plan.rules.criteria[name].text.split())[:8]}"


@dataclass(frozen=True)
class Labels:
    """Each `criterion` here is one that `label_criterion` gave."""

    _db: sqlite3.Connection

    def save(
        self,
        choices: Mapping[str, Label | None],
        origin: LabelOrigin,
        reviewer: str = UNNAMED,
        criterion: str = OVERALL,
    ) -> None:
        """One reviewer's choices, by `Pair.key`. Each replaces that reviewer's earlier one."""
        with writing(self._db):
            (newest,) = self._db.execute(
                "SELECT max(created) FROM labels WHERE reviewer = ?", (reviewer,)
            ).fetchone()
            now = datetime.now(UTC)
            if newest:
                # An imported label may come from a machine whose clock is ahead.
                now = max(now, datetime.fromisoformat(newest) + timedelta(microseconds=1))
            created = now.isoformat()
            self.merge(
                ReviewLabel(key, criterion, reviewer, choice, origin, created)
                for key, choice in choices.items()
            )

    def merge(self, labels: Iterable[ReviewLabel]) -> None:
        """Of one reviewer's labels on a pair, the newer stands. A pair that was sampled stays sampled."""
        with writing(self._db):
            self._db.executemany(
                "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                " choice = iif(excluded.created >= created, excluded.choice, choice),"
                " origin = iif(origin = 'sample' AND choice NOT NULL, origin, excluded.origin),"
                " created = max(created, excluded.created)",
                labels,
            )

    def together(self) -> AbstractContextManager[None]:
        """The labels that are saved inside this block are all saved, or none is."""
        return writing(self._db)

    def every(self) -> list[ReviewLabel]:
        return list(map(ReviewLabel._make, self._db.execute("SELECT * FROM labels")))

    def add_to_sample(self, keys: Iterable[str], criterion: str = OVERALL) -> None:
        """Those of the pairs that have a label keep it."""
        with writing(self._db):
            self._db.executemany(
                "UPDATE labels SET origin = 'sample' WHERE key = ? AND criterion = ?",
                ((key, criterion) for key in keys),
            )

    def attach(self, pairs: Sequence[JudgedPair], criterion: str) -> None:
        """Give each pair the reviewers' votes as they now stand, and their majority."""
        votes: dict[str, list[tuple[str, Label]]] = defaultdict(list)
        drawn = set()
        for label in self.every():
            if label.criterion == criterion and label.choice:
                votes[label.key].append((label.reviewer, label.choice))
                if label.origin == "sample":
                    drawn.add(label.key)
        for pair in pairs:
            if pair.key in votes or pair.votes:
                pair.votes = tuple(votes.get(pair.key, ()))
                pair.review_label = majority(choice for _, choice in pair.votes)
                pair.drawn = pair.key in drawn

    def claim(self, item: str, reviewer: str, seconds: float) -> bool:
        """Reserve a pair in place of the reviewer's last one. False if another reviewer has it."""
        now = time.time()
        with writing(self._db):
            self._db.execute("DELETE FROM claims WHERE expires < ? OR reviewer = ?", (now, reviewer))
            added = self._db.execute(
                "INSERT OR IGNORE INTO claims VALUES (?, ?, ?)", (item, reviewer, now + seconds)
            )
        return added.rowcount == 1

    def release(self, reviewer: str) -> None:
        with writing(self._db):
            self._db.execute("DELETE FROM claims WHERE reviewer = ?", (reviewer,))
