from bothways.cli import options
from bothways.cli.show import exit_by_decision, show_report


def report(
    run: options.RunName = "latest",
    policy: options.Policy = None,
    release: options.Release = None,
    margin: options.Margin = None,
    out: options.Out = None,
    formats: options.Formats = None,
    assignments: options.Assignments = None,
) -> None:
    """Write a stored run's reports again, with no judge call, and exit by the decision."""
    from bothways.runs.comparison import publish
    from bothways.runs.later import stored_run

    given = options.arguments(
        assignments, policy=policy, release=release, margin=margin, out=out, formats=formats
    )
    options.settings_for_new_report(given)
    with stored_run(run, given) as (view, settings):
        show_report(publish(view, settings.out, settings))
    exit_by_decision([view.report])
