import subprocess
import sys
from datetime import UTC, datetime

import orjson
import pytest
from anthropic.types.messages import MessageBatch
from openai.types import Batch

from bothways.errors import InputError, ServiceError
from bothways.judges.base import REJECTED, TOO_LONG, Presentation
from bothways.judges.batch import BatchFailedError, BatchRequest, batch_api
from tests.judges.asking import ask, loaded

PAIRS = {f"{n:064x}": Presentation(f"task {n}", "a\u2028" * n, "b" * 5) for n in range(1, 7)}
VERDICTS = dict(zip(PAIRS, "BBAAAA", strict=True))


@pytest.fixture(params=["openai", "anthropic"])
def api(request, server):
    return batch_api(loaded(f"{request.param}:model", retries=1))


@pytest.fixture
def requests(api):
    return [BatchRequest(key, shown, api.judge.render(shown)) for key, shown in PAIRS.items()]


def verdicts(api, batch_id):
    return {key: reply.verdict for key, reply in api.collect(batch_id, PAIRS.get)}


def test_results_are_matched_by_id_once_the_batch_ends(api, requests, server):
    batch_id = api.submit(requests, "token")
    assert api.collect(batch_id, PAIRS.get) is None
    server.batches.finish()
    assert verdicts(api, batch_id) == VERDICTS


def test_a_batched_request_equals_a_direct_one(api, requests, server):
    api.submit(requests[:1], "token")
    ask(api.judge, requests[0].presentation)
    assert server.batches.created[0].requests[0][1] == server.requests[0]


def test_the_stand_in_sends_the_sdks_batch_type(api, requests, server):
    api.submit(requests, "token")
    server.batches.finish(failed=1, expired=1)
    kind = {"openai": Batch, "anthropic": MessageBatch}[api.judge.provider]
    assert not kind.model_validate(server.batches.shown(server.batches.created[0])).model_extra


def test_failed_and_expired_requests_are_left_out(api, requests, server):
    batch_id = api.submit(requests, "token")
    server.batches.finish(failed=1, expired=2)
    assert verdicts(api, batch_id) == dict(list(VERDICTS.items())[3:])


def test_an_odd_answer_and_an_unknown_id_cost_no_other_result(api, requests, server):
    server.decide = lambda task, a, b: {"odd": 1} if task == "task 6" else "TIE"
    batch_id = api.submit([*requests, requests[0]._replace(custom_id="other")], "token")
    server.batches.finish()
    assert verdicts(api, batch_id) == dict.fromkeys(list(PAIRS)[:5], "TIE")


def test_a_pair_that_is_too_long_is_named(api, requests, server):
    server.context = 10
    batch_id = api.submit(requests, "token")
    server.batches.finish()
    assert [reply.finish_reason for _, reply in api.collect(batch_id, PAIRS.get)] == [TOO_LONG] * 6


@pytest.mark.parametrize(
    ("ending", "why"), [({"rejected": "Queue is full."}, "Queue is full"), ({"expired": 6}, "expired")]
)
def test_a_batch_with_no_result_says_why(api, requests, server, ending, why):
    batch_id = api.submit(requests, "token")
    server.batches.finish(**ending)
    with pytest.raises(BatchFailedError, match=why):
        verdicts(api, batch_id)


def test_a_rejected_pair_has_the_providers_message(api, requests, server):
    respond = server.respond
    refusal = (
        400,
        {"type": "error", "error": {"type": "invalid_request_error", "message": "Content Exists Risk"}},
    )
    server.respond = lambda wire, body: refusal if "task 6" in str(body) else respond(wire, body)
    batch_id = api.submit(requests, "token")
    server.batches.finish()
    *others, rejected = (reply for _, reply in sorted(api.collect(batch_id, PAIRS.get)))
    assert [reply.verdict for reply in others] == list("BBAAA")
    assert rejected.finish_reason == REJECTED
    assert "Content Exists Risk" in rejected.text


def test_a_batch_answers_every_criterion(api, server):
    api = batch_api(loaded(api.judge.identity.name, criteria=["tone", "safety"]))
    server.decide = lambda *texts: {"tone": "B", "safety": "TIE"}
    batch_id = api.submit(
        [BatchRequest(key, each, api.judge.render(each)) for key, each in PAIRS.items()], "t"
    )
    server.batches.finish()
    assert [reply.verdicts for _, reply in api.collect(batch_id, PAIRS.get)] == [server.decide()] * 6


@pytest.mark.parametrize("api", ["openai"], indirect=True)
def test_after_a_full_queue_only_what_fits_is_submitted(api, requests, server):
    server.batches.queue_limit = 1100
    with pytest.raises(BatchFailedError, match="as many requests as fit"):
        verdicts(api, api.submit(requests, "token"))
    found = {}
    for _ in range(3):
        [group] = api.split(each for each in requests if each.custom_id not in found)
        batch_id = api.submit(group, "token")
        with pytest.raises(ServiceError, match="queue is full"):
            list(api.split(requests))
        server.batches.finish()
        found |= verdicts(api, batch_id)
    assert found == VERDICTS


@pytest.mark.parametrize("api", ["openai"], indirect=True)
def test_a_batch_whose_results_were_deleted_is_over(api, requests, server):
    batch_id = api.submit(requests, "token")
    server.batches.finish()
    server.batches.files_deleted = True
    with pytest.raises(BatchFailedError, match="submits its requests again"):
        verdicts(api, batch_id)


def test_a_batch_that_this_key_cannot_see_is_not_taken_for_failed(api, server):
    with pytest.raises(InputError, match="owns the batch"):
        verdicts(api, "batch_9")


def test_a_lost_answer_is_found_and_not_submitted_twice(api, requests, server):
    since = datetime.now(UTC)
    earlier = api.submit(requests, "earlier")
    assert api.find("token", since, 6, [earlier]) is None
    server.batches.lose_answers = server.batches.page_size = 1
    with pytest.raises(ServiceError):
        api.submit(requests, "token")
    api.submit(requests[:2], "later")
    assert len(server.batches.created) == 3
    assert api.find("token", since, 6, [earlier]) == "batch_1"


def test_find_ignores_old_batches_and_refuses_to_guess(api, requests, server):
    for _ in range(3):
        api.submit(requests, "token")
    server.batches.created[0].created_at -= 7200
    with pytest.raises(ServiceError, match=r"any of batch_2, batch_1\."):
        api.find("token", datetime.now(UTC), 6)


@pytest.mark.parametrize("kind", ["reset", "html", "cut", "503"])
def test_a_fault_is_never_taken_for_an_answer(api, requests, server, kind):
    api = batch_api(loaded(api.judge.identity.name, retries=0))
    batch_id = api.submit(requests, "token")
    server.batches.finish()
    server.faults.inject(kind, share=1)
    for call in (lambda: api.find("token", datetime.now(UTC), 6), lambda: verdicts(api, batch_id)):
        with pytest.raises(ServiceError) as raised:
            call()
        assert not isinstance(raised.value, BatchFailedError)


def test_a_refused_key_is_bad_input_and_is_not_shown(api, requests, server):
    server.key = "another-key"
    with pytest.raises(InputError, match="401") as raised:
        api.submit(requests, "token")
    assert api.judge.account.key not in str(raised.value)


def test_split_keeps_to_the_count_and_the_size(api, requests, server):
    api.max_requests = 4
    assert list(api.split(iter(requests))) == [requests[:4], requests[4:]]
    api.submit(requests[-1:], "token")
    api.max_bytes = int(2.5 * len(orjson.dumps(server.batches.created[0].requests)))
    assert list(api.split(requests)) == [requests[:2], requests[2:4], requests[4:]]
    assert list(api.split([])) == []


def test_a_function_has_no_batch_api():
    with pytest.raises(InputError, match="no batch API"):
        batch_api(loaded(lambda task, a, b: "A"))


@pytest.mark.parametrize(
    ("absent", "judge", "extra"),
    [("openai", "openai:m", "batch"), ("pydantic_ai", "pydantic-ai:x", "pydantic-ai")],
)
def test_a_missing_extra_is_answered_with_its_install_command(absent, judge, extra):
    program = f"""
import sys; sys.modules[{absent!r}] = None
from bothways.judges import batch, registry
from bothways.settings import Settings
batch.batch_api(registry.load_judge({judge!r}, Settings()))"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert f"pip install '.[{extra}]'" in ran.stderr
