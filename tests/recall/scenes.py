"""What the tests of recall share."""

import json
from datetime import date, timedelta

from tests.support.command import write


def note(host, path, *lines):
    return write(host.store / path, "\n".join(lines) + "\n")


def daily(host, days_ago, *lines):
    return note(host, f"memory/{date.today() - timedelta(days_ago)}.md", *lines)


def texts(host, *words):
    return [hit["text"] for hit in json.loads(host.run("recall", *words, "--json").stdout)]


def ask(host, agent, what, expect=0, **details):
    question = {"version": 1, "ask": what, "workspace": str(host.user / agent), "channel": "console", **details}
    done = host.run("hook", stdin=json.dumps(question), expect=expect)
    return json.loads(done.stdout) if not expect else done.stderr


def call(host, agent, tool, chat=None, **arguments):
    return json.loads(ask(host, agent, "call", tool=tool, arguments=arguments, **chat or {}))


GROUP = {"channel": "telegram", "chat": "-7", "direct": False}
