import runpy

from tests.support.command import saved_report
from tests.support.paths import ROOT


def test_the_friendlier_app_fails_on_faithfulness(capsys):
    runpy.run_path(str(ROOT / "examples/rag/compare.py"), run_name="__main__")
    tone, faithfulness, decision = capsys.readouterr().out.splitlines()
    assert (tone, faithfulness) == (
        "tone: 60 wins, 0 losses, 0 ties",
        "faithfulness: 0 wins, 20 losses, 40 ties",
    )
    assert decision.startswith("fail") and "faithfulness" in decision
    assert saved_report()["pairs"] == 60
