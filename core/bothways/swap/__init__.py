"""Judging: the schedules, the runner, the cache and the budget."""
