from bothways.cli import options
from bothways.cli.guard import say
from bothways.cli.show import exit_by_decision


def gate(
    run: options.RunName = "latest",
    policy: options.Policy = None,
    release: options.Release = None,
    margin: options.Margin = None,
    assignments: options.Assignments = None,
) -> None:
    """Print a stored run's checks, and exit by the decision. Writes nothing."""
    from bothways.pipeline import stored_run

    with stored_run(run, options.arguments(assignments, policy=policy, release=release, margin=margin)) as (
        view,
        _,
    ):
        report = view.report
    say(f"Run {report.run}: {report.candidate.name} against {report.baseline.name}")
    for check in report.gate.checks:
        say(f"{check.result:<10}{check.name}: {check.detail}")
    if report.changed_after_judging:
        say(f"Changed after judging: {'; '.join(report.changed_after_judging)}")
    say(f"Decision: {report.gate.decision}. {report.gate.next_step}")
    exit_by_decision([report])
