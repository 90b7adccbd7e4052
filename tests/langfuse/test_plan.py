"""Any sequence of pushes, each cut short anywhere, ends with exactly the last one's scores."""

from datetime import UTC, datetime
from uuid import uuid4

from hypothesis import given, settings
from hypothesis import strategies as st

from bothways_langfuse.plan import Value, Wanted, plan
from bothways_langfuse.scores import Target
from bothways_langfuse.shapes import Score
from tests.langfuse.server.scores import Scores

TARGETS = [Target("trace", "span"), Target("other"), Target(experiment="e")]
results = st.lists(
    st.dictionaries(st.sampled_from(["win", "flip"]), st.sampled_from([0.0, 0.5, 1.0])),
    min_size=3,
    max_size=3,
)


def step(server, wanted, asked):
    """`asked` are the deletions that this push has asked for."""
    server.catch_up()
    stored = server.read({"fields": "details,subject", "limit": "100"}, gaps=False)["data"]
    todo = plan(wanted, map(Score.model_validate, stored), asked=asked)
    events = [
        {"id": str(uuid4()), "type": "score-create", "timestamp": write.timestamp, "body": write.body}
        for write in todo.writes + todo.marks
    ]
    server.ingest({"batch": events})
    for score_id in todo.deletable:
        server.delete(score_id)
    asked.update(todo.deletable)
    return len(events) + todo.deletions + len(todo.queued)


def wanting(result, at):
    return {
        target: Wanted(
            scores={name: Value(value, "c") for name, value in values.items()}, time=at, environment=None
        )
        for target, values in zip(TARGETS, result, strict=True)
    }


@settings(max_examples=300)
@given(
    earlier=st.lists(st.tuples(results, st.integers(1, 3), st.booleans()), max_size=6),
    last=results,
    at=st.datetimes(datetime(2026, 1, 1), datetime(2027, 1, 1), timezones=st.just(UTC)),
    log_outlives_deletion=st.booleans(),
)
def test_the_last_push_wins(earlier, last, at, log_outlives_deletion):
    server = Scores(None)
    server.deletions_left, server.log_outlives_deletion = 1000, log_outlives_deletion
    for result, steps, log_expires in earlier:
        asked = set()
        for _ in range(steps):
            step(server, wanting(result, at), asked)
        server.catch_up()
        if log_expires:
            server.log.clear()
    asked = set()
    assert any(step(server, wanting(last, at), asked) == 0 for _ in range(12))
    held = [(row.get("traceId") or row["datasetRunId"], row["name"], row["value"]) for row in server.all()]
    expected = [
        (t.trace or t.experiment, *item)
        for t, each in zip(TARGETS, last, strict=True)
        for item in each.items()
    ]
    assert sorted(held) == sorted(expected)
