from bothways.cli import options
from bothways.cli.show import exit_by_decision, show_report


def report(
    run: options.RunName = "latest",
    policy: options.Policy = None,
    release: options.Release = None,
    margin: options.Margin = None,
    out: options.Out = None,
    formats: options.Formats = None,
    show_losses: options.ShowLosses = None,
    assignments: options.Assignments = None,
) -> None:
    """Write a stored run's reports again, with no judge call, and exit by the decision."""
    from bothways.pipeline import stored_run, write_view
    from bothways.report.files import clear_reports, refuse_to_replace
    from bothways.settings import Settings
    from bothways.settings.places import folder_despite_errors

    given = options.arguments(
        assignments,
        policy=policy,
        release=release,
        margin=margin,
        out=out,
        formats=formats,
        show_losses=show_losses,
    )
    clear_reports(folder_despite_errors("out", given, Settings) or Settings().out, decisions_only=True)
    with stored_run(run, given) as (view, settings):
        refuse_to_replace(settings.out)
        clear_reports(settings.out)
        show_report(write_view(view, settings.out, settings))
    exit_by_decision([view.report])
