"""What a well-behaved coordinator and its workers would write. It tests the machinery, and no model's judgement."""

import json
import re

PLAN = "# Plan\nCompare hives.\n\n- researcher: Which hive yields most?\n- **Subject Analyst:** the apiary's log\n"
WITH_IMPLEMENTER = PLAN + "- implementer: a table of yields\n"
LAYERS = ("Inventory", "Skeleton", "Wiring", "Load-bearing parts", "Fragile parts", "Negative space", "Risk surface")
OUTPUTS = {
    "researcher": "## Claims\n- [confirmed] Tall ones. (1)\n## Sources\n1. https://bees.test:8080/a, 2026-01-02\n",
    "analyst": "".join(f"## {layer}\nNothing at `localhost:8080` or 12:30.\n" for layer in LAYERS),
    "implementer": "## Made\nA table.\n## Checks\nAdded it up.\n",
}
FINDING = "agent 1: it compares <wasps> & not bees"


def verdict(word):
    return f"## Checked\nAll of it.\n## Findings\n- {'none' if word == 'PASS' else FINDING}\n\n**VERDICT: {word}**\n"


def worker(path_parameter):
    """The Verifier escalates, unless it was given the constraint that comes of that."""

    def script(request):
        role, output = re.search(r"As the (\w+) of a research run, write (.*?\.md)\. ", request.prompt).groups()
        text = OUTPUTS.get(role) or verdict("PASS" if "<constraint>" in request.text else "ESCALATE")
        return "Written." if request.results else ("write_file", {path_parameter: output, "content": text})

    return script


def coordinator(opening, path_parameter, dispatch, most_dispatches=99):
    """`opening` is its first call. From then on it does whatever `next` says."""

    def script(request):
        if not request.results:
            return "strata", opening
        run, last = json.loads(request.results[0])["path"], request.results[-1]
        if '"dispatches"' not in last:
            return "strata", {"action": "next", "run": run}
        due, so_far = json.loads(last), sum('"As the ' in result for result in request.results)
        if due["phase"] == "done" or so_far > most_dispatches:
            return f"Phase {due['phase']}."
        if due["dispatches"]:
            return dispatch(due["dispatches"])
        name, text = ("plan", WITH_IMPLEMENTER) if due["phase"] == "plan" else ("final", "Tall hives yield most.\n")
        return "write_file", {path_parameter: f"{run}/Primary/{name}.md", "content": text}

    return script
