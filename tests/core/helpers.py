from tests.support import command
from tests.support.pairs import rows, write_rows

PASSING = rows(candidate=45, baseline=10, flip_first=5)


def run(*arguments, made=PASSING):
    return command.bothways("run", write_rows(made), *command.unless_given(arguments, "--judge", "recorded"))
