"""What labels, lengths and repeats say. Each section's first sentence is short enough for the terminal."""

from collections.abc import Sequence

from bothways.gate.checks import percent
from bothways.gate.length import bias_finding
from bothways.measure.agreement import Agreement
from bothways.measure.corrected import Corrected
from bothways.measure.noise import Noise
from bothways.measure.panel import Member
from bothways.measure.reviewers import Reviewers
from bothways.measure.verbosity import Verbosity
from bothways.report.model import Report
from bothways.report.names import short_names
from bothways.report.wording import (
    Linked,
    Section,
    Table,
    count,
    dollars,
    estimate,
    excerpt,
    linked_count,
    some,
)

_MOST_ROWS = 20
_ESTIMATE = "Estimate (95% interval)"


def findings(report: Report) -> list[Section]:
    sections = [
        report.verbosity and _length(report.verbosity),
        report.agreement and _agreement(report.agreement),
        report.corrected and _corrected(report.corrected),
        report.reviewers and _reviewers(report.reviewers),
        report.noise and _noise(report.noise),
    ]
    return [section for section in sections if section]


def on_judge(report: Report) -> list[str]:
    """In brief. A bias that the gate checks is already among the checks."""
    sections = [report.agreement and _agreement(report.agreement), report.noise and _noise(report.noise)]
    said = [section.sentences[0] for section in sections if section]
    if report.reviewers and report.reviewers.shared:
        said.append(_reviewers(report.reviewers).sentences[0])
    bias = report.verbosity and report.verbosity.bias
    if bias and bias.favours in ("longer", "shorter") and not report.rules.check_verbosity:
        said.append(f"Labels show that it favours {bias.favours} outputs.")
    return said


def on_win_rate(report: Report) -> list[str]:
    """In brief, and only the figures that add something."""
    said = []
    length = report.verbosity
    if length and percent(length.length_controlled_win_rate) not in (percent(None), percent(report.win_rate)):
        said.append(_length(length).sentences[0])
    if report.corrected and report.corrected.win_rate is not None:
        said.append(_corrected(report.corrected).sentences[0])
    return said


def panel(members: Sequence[Member]) -> Section:
    names = short_names([member.name for member in members], 24)
    rows = [
        [
            name,
            _votes(each),
            percent(each.with_panel / each.presentations if each.presentations else None),
            percent(each.flip_rate),
            percent(each.slot_a_share),
            dollars(each.cost if each.calls else 0),
        ]
        for name, each in zip(names, members, strict=True)
    ]
    sentences = []
    if not all(member.saw_all for member in members):
        sentences.append("A member that saw only disputed presentations has no bias figures.")
    header = ["Member", "A/B/other", "With panel", "Flips", "Slot A", "Cost"]
    return Section("The panel's votes", sentences, [Table(header, rows)], key="panel")


def _votes(member: Member) -> str:
    a, b = member.votes.get("A", 0), member.votes.get("B", 0)
    return f"{a}/{b}/{member.presentations - a - b}"


def _length(length: Verbosity) -> Section:
    controlled = estimate(length.length_controlled_win_rate, length.length_controlled_win_rate_interval)
    sentences = [
        f"There is no length-controlled win rate. {length.withheld}"
        if length.withheld
        else f"Length-controlled win rate {controlled}.",
        f"The longer output took {estimate(length.longer_wins, length.longer_wins_interval)} of the wins. That "
        "alone does not show a bias, since the longer output may be the better one.",
        bias_finding(length.bias)
        if length.bias and length.bias.favours
        else "There are too few labels to tell whether length sways the judge.",
    ]
    rows = [
        [
            bucket.length_ratio,
            linked_count(bucket.pairs, length=bucket.length_ratio),
            estimate(bucket.win_rate, bucket.win_rate_interval),
            estimate(bucket.flip_rate, bucket.flip_rate_interval),
        ]
        for bucket in length.buckets
    ]
    header = ["Candidate's length / baseline's", "Pairs", "Win rate", "Flip rate"]
    return Section("Length", sentences, [Table(header, rows)], key="length")


def _agreement(found: Agreement) -> Section:
    kappa = "n/a" if found.kappa is None else f"{found.kappa:.2f}"
    sentences = [
        Linked(
            f"It agrees with {estimate(found.accuracy, found.accuracy_interval)} of {count(found.labelled, 'label')}"
            + (f", {found.chosen:,} of them on pairs chosen as inconsistent." if found.chosen else "."),
            agreement="all",
        ),
        "Flipped and unstable pairs count as ties here, and invalid pairs as wrong. Cohen's kappa, where 0 is "
        f"chance and 1 is full agreement, is {kappa}.",
    ]
    accuracies = _estimates(
        found,
        {
            "accuracy": "Both orders",
            "accuracy_baseline_first": "Baseline first alone",
            "accuracy_candidate_first": "Candidate first alone",
            "accuracy_clear_winners": f"Both orders, on {count(found.clear_winners, 'clear winner')}",
        },
    )
    confusion = Table(
        ["Label", *(f"Judge: {said}" for said in found.confusion["tie"])],
        [
            [label, *(linked_count(n, agreement=f"{label},{said}") for said, n in row.items())]
            for label, row in found.confusion.items()
        ],
    )
    return Section(
        "The judge against labels",
        sentences,
        [Table(["Agreement", _ESTIMATE], accuracies), confusion],
        key="labels",
    )


def _corrected(corrected: Corrected) -> Section:
    title = "The win rate that people would give"
    if corrected.win_rate is None:
        return Section(title, [f"There is no estimate. {corrected.withheld}"], key="corrected")
    rows = _estimates(corrected, {"win_rate": "Labels and verdicts", "labels_only_win_rate": "Labels alone"})
    sentences = [
        f"Human-corrected win rate {estimate(corrected.win_rate, corrected.win_rate_interval)}.",
        f"It rests on labels for {count(corrected.labelled, 'pair')} in {count(corrected.cases, 'case')}. The "
        f"judge's verdicts on the other pairs get a weight of {percent(corrected.judge_weight)}.",
    ]
    return Section(title, sentences, [Table(["From", _ESTIMATE], rows)], key="corrected")


def _reviewers(people: Reviewers) -> Section:
    rows = [
        [excerpt(name, 80) or "Unnamed", linked_count(labels, reviewer=name or "unnamed")]
        for name, labels in people.labels.items()
    ]
    tables = [Table(["Reviewer", "Labels"], rows[:_MOST_ROWS])]
    if not people.shared:
        return Section("Reviewers", ["No pair has labels from more than one reviewer."], tables, key="people")
    shared = count(people.shared, "pair")
    sentences: list[str] = [
        Linked(
            f"Reviewers disagree on {people.disagreed:,} of the {shared} that several labelled.",
            label="disputed",
        ),
        f"That is {estimate(*people.estimate('disagreement'))}. The majority counts. {count(people.split, 'pair')} "
        "with no majority counted as unlabelled.",
    ]
    if ids := [each for each in people.disagreed_ids if each]:
        sentences.append(f"They disagree on {some(ids, 10)}.")
    if where := sorted(people.disagreed_by_category.items(), key=lambda item: -item[1])[:_MOST_ROWS]:
        rows = [
            [excerpt(name, 80), linked_count(pairs, category=name, label="disputed")] for name, pairs in where
        ]
        tables.append(Table(["Category", "Disagreements"], rows))
    return Section("Reviewers", sentences, tables, key="people")


def _noise(noise: Noise) -> Section:
    sentences = [
        f"Over {noise.repeats} repeats, noise flips {percent(noise.noise_flip_rate)} of pairs and order adds "
        f"{percent(noise.excess_flip_rate)}.",
        f"Each of {count(noise.pairs, 'pair')} was shown {noise.repeats} times in each order. Every other figure "
        "uses only the first verdict in each order.",
    ]
    names = {
        "self_disagreement": "Two verdicts in the same order differ",
        "flip_rate": "Flip rate over all repeats",
        "noise_flip_rate": "Flip rate of noise alone",
        "excess_flip_rate": "What order adds",
    }
    return Section(
        "Noise or order", sentences, [Table(["Figure", _ESTIMATE], _estimates(noise, names))], key="noise"
    )


def _estimates(figures: object, names: dict[str, str]) -> list[list[str]]:
    return [
        [name, estimate(getattr(figures, key), getattr(figures, f"{key}_interval"))]
        for key, name in names.items()
    ]
