"""The model-labelled pairs of lines in tests/data. `python -m tests.support.fact_pairs` scores the detector on them."""

from collections import Counter
from pathlib import Path

from onemind_daemon.upkeep.facts import facts_in, may_hold_facts
from onemind_daemon.upkeep.findings import findings_among

BATCHES = sorted((Path(__file__).parents[1] / "data").glob("fact-pairs-*.txt"))
LABELS = {"contradiction": "rival", "duplicate": "repeat"}
BETWEEN = ["- Keep this file tidy", "- Ask before deleting anything"]


def findings_in(files):
    """As if one agent had written them all."""
    facts = (f for path, text in files.items() if may_hold_facts(path) for f in facts_in(path, text.split("\n")))
    return [finding for finding in findings_among(facts) if not finding.may_be_a_list]


def files_of(*fields):
    files, above = {}, []
    for place, line in zip(fields[::2], fields[1::2], strict=True):
        if place in "=+":
            lines = ["", *BETWEEN, ""] * (place == "=")
        else:
            path, *headings = place.split(" > ")
            shared = sum(path in files and above[: n + 1] == headings[: n + 1] for n in range(len(headings)))
            lines = [x for n in range(shared, len(headings)) for x in ("", f"{'#' * (n + 2)} {headings[n]}", "")]
            above = headings
        files[path] = files.get(path, "") + "\n".join([*lines, line.replace("\\n", "\n"), ""])
    return files


def verdicts(batch):
    """Each pair's label, what the detector makes of it, and the pair."""
    for row in batch.read_text("utf-8").splitlines():
        if not row.startswith("#"):
            label, *fields = row.split(" | ")
            found = findings_in(files_of(*fields))
            yield label, LABELS[found[0].kind] if found else "neither", row


def score(batch, label):
    """How many are rightly listed as that, how many are listed, and how many there are."""
    counts = Counter((wanted == label, found == label) for wanted, found, _ in verdicts(batch))
    right = counts[True, True]
    return right, right + counts[False, True], right + counts[True, False]


if __name__ == "__main__":
    for batch in BATCHES:
        print(*(f"found {found}: {row}" for label, found, row in verdicts(batch) if label != found), sep="\n")
        for label in LABELS.values():
            print("{}, {}: {} of {} listed are real, and there are {}".format(batch.name, label, *score(batch, label)))
