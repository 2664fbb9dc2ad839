"""Carries one replica's private edits over to a newer shared text."""

from collections import defaultdict

from onemind_daemon.merge.diff.align import Lines, common_lines


def overlay(base: Lines, edited: Lines, newer: Lines) -> list[str]:
    """`newer`, with the changes that turned `base` into `edited`."""
    retained, carried = common_lines(base, edited), common_lines(base, newer)
    surviving = set(carried.values())
    arrived = {line for j, line in enumerate(newer) if j not in carried}
    additions: dict[int, list[str]] = defaultdict(list)
    anchor = -1
    for j, line in enumerate(edited):
        if j not in retained:
            additions[anchor] += [] if line.strip() and line in arrived else [line]
        elif retained[j] in surviving:
            anchor = retained[j]
    kept = set(retained.values())
    result: list[str] = []
    waiting = additions[-1]
    for j, line in enumerate(newer):
        if j not in carried:
            result.append(line)
        else:
            result += [*waiting, line] if carried[j] in kept else waiting
            waiting = additions[carried[j]]
    return result + waiting
