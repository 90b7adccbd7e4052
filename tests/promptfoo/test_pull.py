"""Which outputs pair, what is one case, and what the judge sees."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways.errors import InputError
from bothways.settings import Settings
from bothways_promptfoo import PromptfooAdapter
from tests.promptfoo.evals import cell, save
from tests.support import command
from tests.support.paths import ROOT


def judged(*sources, **settings):
    """The report, and each (task, a, b) that the judge saw."""
    seen = set()

    def judge(task, a, b):
        seen.add((task, a, b))
        return "A" if a > b else "B"

    return bothways.compare(*sources, judge=judge, controls=False, cache=False, **settings), seen


def tasks(seen):
    return {task for task, _, _ in seen}


def both(test, variables, **fields):
    return [cell(test, column, f"answer {test}.{column}", variables, **fields) for column in (0, 1)]


@pytest.mark.parametrize(
    ("name", "cases", "pairs", "skipped"),
    [
        ("two_providers.json", 3, 3, 0),
        ("two_providers.export.json", 3, 3, 0),
        ("two_providers.jsonl", 3, 3, 0),
        ("two_providers.yaml", 3, 3, 0),
        ("two_providers.csv", 3, 3, 0),
        ("two_prompts.json", 3, 3, 0),
        ("chat_messages.json", 3, 3, 0),
        ("same_id_labels.json", 3, 3, 0),
        ("same_id_no_labels.json", 3, 3, 0),
        ("repeat3.json", 2, 6, 0),
        ("repeat3.jsonl", 2, 6, 0),
        ("duplicate_vars.json", 6, 8, 0),
        ("provider_errors.json", 3, 3, 2),
        ("provider_filter.json", 1, 1, 6),
        ("select_best.json", 7, 7, 2),
        ("select_best.jsonl", 7, 7, 2),
        ("v0_100_provider_errors.json", 3, 3, 2),
        ("v0_100_repeat3.json", 2, 6, 0),
        ("v0_100_same_id_no_labels.json", 3, 3, 0),
        ("legacy_v2.json", 2, 2, 0),
        ("older/v2_rows_without_test_2023.json", 5, 5, 0),
    ],
)
def test_real_output_gives_these_counts(data, name, cases, pairs, skipped):
    report, _ = judged(f"promptfoo:{data / name}")
    assert (report.cases, report.pairs) == (cases, pairs)
    assert sum(report.skipped.values()) == skipped


def test_a_provider_error_is_unanswered_and_a_failed_assertion_is_judged(data):
    report, _ = judged(f"promptfoo:{data / 'provider_errors.json'}")
    assert (report.unanswered, report.skipped["candidate_error"]) == (1, 1)
    failed = cell(0, 1, "Rude.", success=False, failureReason=1, error="Expected output to be polite")
    _, seen = judged(save("e.json", [cell(0, 0, "Polite."), failed]))
    assert ("Question 0?", "Rude.", "Polite.") in seen


def test_version_2_loses_the_reason_before_a_failed_output(data):
    _, seen = judged(f"promptfoo:{data / 'legacy_v2.json'}")
    assert "Explain at length: Name a colour." in {a for _, a, _ in seen}


def test_version_2_is_read_as_the_node_api_returns_it(data):
    report, seen = judged(f"promptfoo:{data / 'older/v2_node_api_2024.json'}", baseline="0", candidate="1")
    assert report.pairs == 2
    assert tasks(seen) == {"Write a haiku about: Hello world", "Write a haiku about: I'm hungry"}
    assert not any("did not contain" in a for _, a, _ in seen)


@pytest.mark.parametrize(
    ("text", "answer"),
    [("Too long\n---\nA\n---\nB", "A\n---\nB"), ("HTTP 500", None), ("HTTP 500\n---\nHTTP 500", None)],
)
def test_version_2_without_gradings_tells_a_failed_assertion_from_an_error(text, answer):
    outputs = [{"pass": True, "text": "Fine"}, {"pass": False, "text": text}]
    table = {"body": [{"outputs": outputs, "vars": ["Why?"]}], "head": {"vars": ["q"]}}
    Path("e.json").write_text(json.dumps({"results": {"results": [{}], "table": table, "version": 2}}))
    [output] = PromptfooAdapter(Settings()).pull("e.json", alone=True)[1].outputs()
    assert (output.input, output.value) == ({"q": "Why?"}, answer)


def test_the_task_is_the_vars_where_the_prompts_differ(data):
    _, seen = judged(f"promptfoo:{data / 'two_prompts.json'}")
    assert {"q": "What is 2+2?"} in map(json.loads, tasks(seen))
    assert not any("terse" in task or "Explain" in task for task in tasks(seen))


def test_a_stripped_prompt_is_not_taken_for_the_task():
    _, seen = judged(save("e.json", both(0, {"q": "Why?"}, prompt="[prompt stripped]")))
    assert list(map(json.loads, tasks(seen))) == [{"q": "Why?"}]


def test_stripped_outputs_and_vars_are_refused(data):
    with pytest.raises(InputError, match="Unset PROMPTFOO_STRIP_RESPONSE_OUTPUT"):
        judged(f"promptfoo:{data / 'two_prompts.stripped.json'}")
    with pytest.raises(InputError, match="Unset PROMPTFOO_STRIP_TEST_VARS"):
        judged(save("e.json", both(0, {}, testCase={"description": "first"})))


def test_each_columns_model_is_masked():
    def answer(column, provider, text):
        return cell(0, column, text, provider={"id": provider, "label": "terse"})

    cells = [
        answer(0, "openai:chat:gpt-5", "I am gpt-5, terse."),
        answer(1, "ollama:chat:llama3:8b", "I am llama3:8b."),
    ]
    report, seen = judged(save("e.json", cells))
    assert report.masked == 2
    assert ["terse" in a + b and "gpt" not in a + b and "llama" not in a + b for _, a, b in seen] == [
        True
    ] * 2


def test_tool_calls_and_data_reach_the_judge(data):
    _, seen = judged(
        f"promptfoo:{data / 'structured_outputs.json'}", baseline="json-schema", candidate="tools"
    )
    assert all("lookup" in a + b and "confidence" in a + b for _, a, b in seen)


@pytest.mark.parametrize(
    ("name", "baseline", "candidate", "names"),
    [
        ("matrix_2x2.json", "3", "[openai:chat:model-a] terse", ("[openai:chat:model-b] verbose", "terse")),
        ("two_prompts.json", "verbose", "0", ("verbose", "terse")),
        ("same_id_labels.json", "hot", "cold", ("hot", "cold")),
        ("same_id_no_labels.json", "1", "0", ("openai:chat:model-a #1", "#0")),
    ],
)
def test_columns_are_chosen_by_label_or_number(data, name, baseline, candidate, names):
    report, _ = judged(f"promptfoo:{data / name}", baseline=baseline, candidate=candidate)
    assert report.baseline.name == names[0]
    assert report.candidate.name.endswith(names[1])


@pytest.mark.parametrize("choice", [{}, {"baseline": "terse", "candidate": "3"}])
def test_an_ambiguous_choice_lists_the_columns(data, choice):
    with pytest.raises(InputError, match=r"model-a\] terse.*model-a\] verbose.*model-b\] terse.*3"):
        judged(f"promptfoo:{data / 'matrix_2x2.json'}", **choice)


def test_one_column_in_two_formats_is_not_two_variants(data):
    with pytest.raises(InputError, match="same variant"):
        sources = (f"promptfoo:{data / 'two_providers'}.{suffix}" for suffix in ("json", "jsonl"))
        judged(*sources, baseline="0", candidate="0")


def test_before_and_after_pair_despite_reordered_added_and_removed_tests(data):
    report, seen = judged(f"promptfoo:{data / 'before.json'}", f"promptfoo:{data / 'after.json'}")
    assert report.skipped == {"candidate_not_asked": 1, "candidate_only": 1}
    assert report.unanswered == 0
    assert len(seen) == 6
    assert all(a.split()[-1] == b.split()[-1] == json.loads(task)["q"] for task, a, b in seen)


@given(st.permutations(range(5)), st.permutations(range(5)), st.booleans())
def test_redacted_tests_never_meet_a_different_test(before, after, described):
    def column(order, variant):
        for at, test in enumerate(order):
            case = {"description": f"About {test}" if described else f"Row #{at + 1}"}
            # Tests 0 to 2 look alike once redacted.
            yield cell(at, 0, f"{variant} {test}", {"q": max(test, 2), "token": "[REDACTED]"}, case=case)

    report, seen = judged(
        save("a.json", list(column(before, "old"))), save("b.json", list(column(after, "new")))
    )
    assert all(a[-1] == b[-1] for _, a, b in seen)
    assert report.cases == report.pairs == (5 if described else 2)


def test_within_an_eval_redacted_tests_are_cases_and_their_repeats_are_trials():
    hidden = {"token": "[REDACTED]"}
    cells = [each for at in range(6) for each in both(at, hidden, repeatGroupId=f"test-{at // 2}-vars-0")]
    report, _ = judged(save("e.json", cells))
    assert (report.cases, report.pairs) == (3, 6)


def test_a_file_backed_var_is_its_text_in_every_checkout():
    def source(name, template):
        text = 'A "quoted"\nquestion'
        prompt = json.dumps([{"role": "user", "content": f"{name} in French: {text}"}])
        variables = {"q": f"file:///{name}/q.txt", "language": "French"}
        return save(f"{name}.json", [cell(0, 0, name, variables, prompt=prompt)], template=template)

    chat = '[{"role": "user", "content": "%s in {{language}}: {{ q }}"}]'
    _, seen = judged(source("old", chat % "old"), source("new", chat % "new"))
    assert list(map(json.loads, tasks(seen))) == [{"q": 'A "quoted"\nquestion', "language": "French"}]


def test_only_a_file_that_the_prompt_holds_is_read(tmp_path):
    Path("q.txt").write_text("Why?\n")
    Path("secret.txt").write_text("hunter2")
    variables = {"q": f"file://{tmp_path}/q.txt", "other": f"file://{tmp_path}/secret.txt"}
    cells = [
        cell(0, at, f"answer {at}", variables, prompt=text) for at, text in enumerate(["Hm", "So: Why?"])
    ]
    _, seen = judged(save("e.json", cells, template=["def a(): ...", "def b(): ..."], basePath=str(tmp_path)))
    assert list(map(json.loads, tasks(seen))) == [{"q": "Why?", "other": "file://secret.txt"}]


def test_a_task_that_the_judge_could_not_read_is_skipped():
    cells = (
        both(0, {"q": "Why?"})
        + both(1, {"q": "file:///gone.txt"})
        + both(2, {"q": "What?", "of": "file:///a.png"})
    )
    report, _ = judged(save("e.json", cells, template=["def a(): ...", "def b(): ..."]))
    assert report.pairs == 1
    assert report.skipped["candidate_unread_file"] == report.skipped["candidate_attachment"] == 1


def test_pair_by_joins_tests_whose_vars_were_edited():
    def source(name):
        return save(f"{name}.json", [cell(0, 0, name, {"q": f"Why, {name}?"}, case={"metadata": {"id": 7}})])

    assert judged(source("old"), source("new"), pair_by="id")[0].pairs == 1


@pytest.mark.parametrize(
    ("judge", "decision"), [("checks_facts", "pass"), ("leans_on_position", "judge_unreliable")]
)
def test_the_demo_needs_no_promptfoo_and_has_categories(not_installed, judge, decision):
    demo = ROOT / "examples" / "demo"
    report = bothways.compare(
        f"promptfoo:{demo / 'results.json'}", judge=f"python:{demo / 'judges.py'}:{judge}"
    )
    assert report.gate.decision == decision
    assert {name: figures.cases for name, figures in report.categories.items()} == dict.fromkeys(
        ("account", "billing", "returns", "shipping"), 20
    )


def test_a_dry_run_starts_no_eval():
    result = command.bothways(
        "run", f"promptfoo:{ROOT}/examples/demo/promptfooconfig.yaml", "--judge", "openai:any", "--dry-run"
    )
    assert result.exit_code == 2
    assert "starts no eval" in result.output


def pulled(source, column, **settings):
    return list(
        PromptfooAdapter(Settings(**settings)).pull(source.partition(":")[2], alone=True)[column].outputs()
    )


def test_two_conversations_that_share_a_follow_up_are_told_apart(platform):
    turn = '{"role": "%s", "content": {{ %s | dump }}}'
    history = f"{turn % ('user', 'each.input')}, {turn % ('assistant', 'each.output')}, "
    prompt = f"[{{% for each in _conversation %}}{history}{{% endfor %}}{turn % ('user', 'q')}]"
    tests = [
        {"vars": {"q": question}, "metadata": {"conversationId": topic}}
        for topic in ("fruit", "tree")
        for question in (f"Name a {topic}.", "Where does it grow?")
    ]
    providers = [
        {"id": "echo", "label": name, "transform": f"'{name} on ' + JSON.parse(output).at(-1).content"}
        for name in ("Old", "New")
    ]
    config = {"prompts": [{"raw": prompt, "label": "chat"}], "providers": providers, "tests": tests}
    Path("config.json").write_text(json.dumps(config))
    assert platform.run("eval", "-c", "config.json", "-o", "e.json", "-o", "e.jsonl").returncode == 0
    for source in ("promptfoo:e.json", "promptfoo:e.jsonl"):
        assert [each["content"] for each in pulled(source, 1)[3].earlier] == [
            "Name a tree.",
            "New on Name a tree.",
            "Where does it grow?",
        ]
        report, seen = judged(source)
        assert (report.cases, report.pairs) == (4, 4)
        follow_ups = [(task, a) for task, a, _ in seen if "grow" in task and "tree" in task]
        assert sorted(a.count("Old on Name a tree.") for _, a in follow_ups) == [0, 1]
        assert not any("fruit" in task + a or " on " in task for task, a in follow_ups)


@pytest.mark.parametrize(
    "key", ["found.passages", "metadata.found.passages", "context.metadata.found.passages"]
)
def test_each_column_has_the_context_in_its_response(key):
    def answer(column):
        response = {"output": f"answer {column}", "metadata": {"found": {"passages": [f"passage {column}"]}}}
        return cell(0, column, "", response=response, cost=0.25 * column, latencyMs=1500)

    source = save("e.json", [answer(0), answer(1)])
    found = [
        (each.context, each.cost, each.latency) for at in (0, 1) for each in pulled(source, at, context=key)
    ]
    assert found == [(["passage 0"], None, 1.5), (["passage 1"], 0.25, 1.5)]


def test_a_context_that_a_script_retrieved_comes_from_the_columns_own_prompt():
    variables = {"q": "Why?", "context": "file:///project/retrieve.py"}
    cells = [cell(0, at, f"answer {at}", variables, prompt=f"Given passage {at}: Why?") for at in (0, 1)]
    source = save("e.json", cells, template=["Given {{context}}: {{q}}", "def prompt(): ..."])
    assert [each.context for at in (0, 1) for each in pulled(source, at)] == ["passage 0", ""]
