"""The steps of a run, in order: pull, judge, assess, publish, push."""
