from pathlib import Path

import pytest

from bothways.errors import InputError
from bothways.settings import Settings
from bothways_files import FilesAdapter
from tests.files.harness import save

OUTPUT = {"input": "q", "output": "a"}
PAIR = {"input": "q", "baseline": "a", "candidate": "b"}


def pull(name, alone=True, **settings):
    return FilesAdapter(Settings(**settings)).pull(str(name), alone=alone)


def test_a_file_of_outputs_is_one_variant_however_its_path_is_spelt():
    save("old.csv", [OUTPUT | {"id": 4, "case": "c", "trial": 2, "model": "gpt-x"}])
    [variant], [again] = pull("old.csv", alone=False), pull(Path("old.csv").resolve(), alone=False)
    [output] = variant.outputs()
    assert variant.identity == again.identity
    assert (variant.name, variant.model_names) == ("old.csv", ("gpt-x",))
    assert (output.input, output.value, output.id, output.case, output.trial) == ("q", "a", "4", "c", 2)


def test_a_variant_column_gives_variants_in_the_files_order():
    rows = [{"input": "q", "answer": f"{name}{n}", "version": name} for n, name in enumerate("zaz")]
    variants = pull(save("f.jsonl", rows), columns={"output": "answer", "variant": "version"})
    found = [(variant.name, [output.value for output in variant.outputs()]) for variant in variants]
    assert found == [("z", ["z0", "z2"]), ("a", ["a1"])]
    assert variants[0].identity != variants[1].identity


def test_two_columns_can_be_chosen_even_if_one_is_named_output():
    pulled = pull(save("f.csv", [OUTPUT | {"New output": "b"}]), baseline="output", candidate="New output")
    [row] = pulled.rows
    assert (row.baseline.value, row.candidate.value) == ("a", "b")
    assert (pulled.baseline_name, pulled.candidate_name) == ("output", "new_output")


@pytest.mark.parametrize("name", ["f.csv", "f.xlsx"])
def test_an_empty_cell_is_no_output_unless_it_was_judged(name):
    empty = PAIR | {"baseline": ""}
    save(name, [empty | {"verdict_baseline_first": verdict} for verdict in ("", "B")])
    assert [row.baseline.value for row in pull(name).rows] == [None, ""]


def test_an_output_that_a_spreadsheet_destroyed_is_refused():
    with pytest.raises(InputError, match="row 2: an output is #NAME"):
        list(pull(save("f.csv", [PAIR | {"baseline": "#NAME?"}])).rows)


@pytest.mark.parametrize(
    ("rows", "alone", "message"),
    [
        ([], True, "f.json has no rows"),
        ([PAIR], False, "must be the only SOURCE"),
        ([{"input": "q", "answer": "a"}], False, "--column output=NAME"),
        ([{"input": "q", "old": "a", "new": "b"}], True, "'old', 'new'.*--column baseline=NAME"),
        ([OUTPUT | {"variant": "a"}, OUTPUT], True, "item 2: some rows name a variant"),
        ([OUTPUT | {"variant": name} for name in ("new", "New")], True, "item 2: .*'New' is spelt 'new'"),
        ([OUTPUT | {"trial": "first"}], True, "item 1: the trial 'first' is not a number"),
    ],
)
def test_bad_files_are_named(rows, alone, message):
    with pytest.raises(InputError, match=message):
        pulled = pull(save("f.json", rows), alone)
        list(pulled[0].outputs() if isinstance(pulled, list) else pulled.rows)


@pytest.mark.parametrize(
    "export",
    [
        *(f"promptfoo/data/two_providers.{suffix}" for suffix in ("json", "jsonl", "csv")),
        "promptfoo/data/v0_100_repeat3.json",
        *(f"langfuse/captures/exports/v4.16-events.{suffix}" for suffix in ("json", "jsonl", "csv")),
        *(f"langfuse/captures/exports/v3.225-traces.{suffix}" for suffix in ("jsonl", "csv")),
        *(f"braintrust/data/recorded/ui-export.{suffix}" for suffix in ("json", "csv")),
        "braintrust/data/eval-rows-baseline.jsonl",
    ],
)
def test_an_export_is_told_its_prefix(shared, export):
    with pytest.raises(InputError, match=f"Add its prefix: {export.partition('/')[0]}:.*{export}"):
        pull(shared / "platforms" / export, alone=False)
