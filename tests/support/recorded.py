"""Suites made from the published verdicts of real judges, and the labels that people gave to the same pairs."""

import json
import random
from collections import defaultdict

from msgspec import structs

from bothways.gate.people import settle
from bothways.gate.table import apply_table
from bothways.judges.panel import vote
from bothways.measure.sampling import shuffled_cases
from bothways.resolve.outcomes import JudgedPair, label_score
from tests.support.pairs import evidence
from tests.support.paths import SHARED

PRD_PANEL = ("gpt-3.5", "claude-1", "gpt-4")
_TURNED = {"candidate": "baseline", "baseline": "candidate", "tie": "tie"}


def _lines(name):
    with (SHARED / "judge-data" / name).open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def prd(*judges):
    """PRD's 800 pairs with people's labels. Several judges vote as a panel."""
    pairs = []
    for row in _lines("panel/prd__vicuna80__four-judges.jsonl"):
        votes = zip(*(row["verdicts"][judge] for judge in judges), strict=True)
        first, second = (vote(order, len(judges)) for order in votes)
        pairs.append(
            JudgedPair(
                id=row["id"],
                case=row["id"][-3:],
                label=row["label"],
                baseline_first=first,
                candidate_first=second,
            )
        )
    return pairs


def llmbar(judge="gpt-4-vanilla"):
    return [
        JudgedPair(
            case=row["id"],
            label=row["label"],
            baseline_first=row["verdict_baseline_first"],
            candidate_first=row["verdict_candidate_first"],
        )
        for row in _lines(f"pairs/llmbar__all419__{judge}.jsonl")
    ]


def turned(pair):
    """With the variants exchanged."""
    return structs.replace(
        pair,
        label=_TURNED[pair.label],
        baseline_first=pair.candidate_first,
        candidate_first=pair.baseline_first,
    )


def resampled(pairs, cases, rated, rng, categories=0):
    """Cases drawn with replacement, each turned so that people rate the candidate as given. They hold no label."""
    drawn = rng.choices(pairs, k=cases)
    ties = [rng.choice([pair, turned(pair)]) for pair in drawn if pair.label == "tie"]
    won = [pair if pair.label == "candidate" else turned(pair) for pair in drawn if pair.label != "tie"]
    wins = round(rated * cases - len(ties) / 2)
    suite = [*ties, *won[:wins], *map(turned, won[wins:])]
    rng.shuffle(suite)
    return [
        structs.replace(
            pair, case=str(case), label=None, category=f"topic {case % categories}" if categories else None
        )
        for case, pair in enumerate(suite)
    ]


def prd_comparisons(*judges):
    """The ten match-ups in both directions, by name."""
    matchups = defaultdict(list)
    for pair in prd(*judges):
        baseline, candidate, _ = pair.id.split(":")
        matchups[f"{candidate} against {baseline}"].append(pair)
        matchups[f"{baseline} against {candidate}"].append(turned(pair))
    return dict(matchups)


def without_labels(pairs):
    return [structs.replace(pair, label=None) for pair in pairs]


def as_people_judged(pairs):
    """With people's labels in place of the verdicts."""
    verdicts = {1: ("B", "A"), 0: ("A", "B"), 0.5: ("TIE", "TIE")}
    return [
        structs.replace(pair, label=None, baseline_first=first, candidate_first=second)
        for pair in pairs
        for first, second in [verdicts[label_score(pair.label)]]
    ]


def settled_by_people(pairs, seed=0):
    """Gives the pairs' labels one by one, as `review --settle` asks for them. Returns the last settlement."""
    unlabelled = without_labels(pairs)
    labels = {pair.case: pair.label for pair in pairs}
    for (pair,) in shuffled_cases(unlabelled, seed):
        pair.review_label, pair.drawn = labels[pair.case], True
        if (settlement := settle(evidence(unlabelled, seed=seed))).decision:
            break
    return settlement


def share_passing(pairs, rated, suites, cases=2000):
    rng = random.Random(0)
    return (
        sum(
            apply_table(evidence(resampled(pairs, cases, rated, rng))).decision == "pass"
            for _ in range(suites)
        )
        / suites
    )
