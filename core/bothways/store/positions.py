"""Chooses some of a run's pairs in a query."""

import orjson


def among(positions: list[int]) -> tuple[str, tuple[object, ...]]:
    """A condition and its values. A whole run is read in unbroken stretches, which need no lookups."""
    if positions and positions == list(range(positions[0], positions[0] + len(positions))):
        return "position BETWEEN ? AND ?", (positions[0], positions[-1])
    return "position IN (SELECT value FROM json_each(?))", (orjson.dumps(positions).decode(),)
