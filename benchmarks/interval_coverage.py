"""How often each 95% interval holds the true rate."""

from tests.support.simulations import OUTCOME_MIXES, RATES, TRIALS, coverage, stopped_coverage

DRAWS = 2000


def row(name, results):
    return f"| {name} | {' | '.join(f'{min(result[rate] for result in results):.1%}' for rate in RATES)} |"


def main():
    print(f"Lowest coverage over {len(OUTCOME_MIXES)} outcome mixes, {DRAWS:,} draws each\n")
    print(f"| Sample | {' | '.join(RATES)} |\n| --- | --- | --- | --- |")
    for cases in (30, 100):
        for name, trials in TRIALS.items():
            results = [coverage(mix, trials, cases, DRAWS) for mix in OUTCOME_MIXES.values()]
            print(row(f"{cases} cases; trials: {name}", results), flush=True)
    print(
        row("Early stop within 300 cases", [stopped_coverage(mix, DRAWS) for mix in OUTCOME_MIXES.values()])
    )


if __name__ == "__main__":
    main()
