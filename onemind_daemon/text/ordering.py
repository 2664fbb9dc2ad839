"""Of the items that an old and a new sequence share, those that have stayed in order."""

from bisect import bisect_left


def in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each pair is an old index and a new one, by new index. Returns the longest run whose old indexes rise."""
    ends: list[tuple[int, int]] = []  # of the best run of each length
    earlier: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(ends, (pair[0], -1))
        earlier[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (previous := earlier[run[-1]]):
        run.append(previous)
    return run[::-1]
