"""What the terminal and the page say about a review: what it holds, how far it is, and what comes next."""

from collections.abc import Iterator

from bothways.report.wording import count
from bothways.review.queue import Answers, Queue


def about(queue: Queue, cases: int | None) -> str:
    """`cases` is the size of the sample that was asked for."""
    pairs, left = queue.amount(queue.items), f"Without a label so far: {len(queue.unanswered):,}."
    if queue.settling:
        return f"The run has {pairs} to label, in random order. The review stops as soon as the labels decide. {left}"
    if cases:
        drawn = min(cases, len({pair.case for pair in queue.view.every_pair}))
        return f"The sample of {count(drawn, 'case')} makes {pairs} to label. {left}"
    return f"The judge left {pairs} in doubt. {left}"


def saved(queue: Queue, answers: Answers) -> str:
    """Call it before the answers are recorded, since it compares them with the earlier labels."""
    changed = sum(
        queue.items[index].is_changed_by(reviewer, answer) for (index, reviewer), answer in answers.items()
    )
    given = sum(answer is not None for answer in answers.values())
    return f"Answers saved: {given:,}." + (f" Earlier labels changed: {changed:,}." if changed else "")


def labelled(queue: Queue) -> str:
    done = len(queue.items) - len(queue.unanswered)
    return f"{done:,} of {len(queue.items):,} {'questions' if queue.questions else 'pairs'} are labelled."


def next_steps(queue: Queue, way: str = "") -> Iterator[str]:
    """`way` holds the flag that would bring more labels, such as " --send"."""
    run = queue.view.run.id
    if split := sum(bool(item.votes) for item in queue.unanswered):
        yield f"Reviewers are split on {split:,}. A split counts as no label until another reviewer answers."
    if queue.origin != "sample":
        yield f"Next: `bothways report --policy review {run}` counts labelled inconsistent pairs as people chose."
        return
    if gate := queue.final_gate():
        said = (
            "The labels have decided"
            if gate.decided_by == "people"
            else "More labels cannot change the decision"
        )
        yield f"{said}: {gate.decision}. {gate.reason}"
        yield f"Next: `bothways report {run}` writes the report with this decision."
        return
    settled = queue.settlement()
    if settled.objection:
        yield settled.check(queue.view.report.rules.line).detail
    if settled.skipped:
        yield f"Skipped so far: {count(settled.skipped, 'case')}. A skip counts against a pass and against a fail."
    gated = queue.view.report.rules.line is not None
    if gated and queue.has_every_case():
        yield "Every case is labelled, and the labels do not decide the release. That takes more cases."
    elif gated:
        yield f"The labels do not decide the release yet. `bothways review {run} --settle{way}` goes on until they do."
    yield f"Next: `bothways report {run}` and `bothways calibrate` use the sample as it stands."
