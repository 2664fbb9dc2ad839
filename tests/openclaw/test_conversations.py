"""The real OpenClaw on the desk, and the real Hermes on a laptop. Only the model is scripted."""

import time

import pytest

from onemind_daemon.adapters import ADAPTERS
from tests.openclaw.program import Model, OpenClaw, tool
from tests.support.command import Host, Pair, wait_until, write_skill
from tests.support.frameworks import Hermes
from tests.support.mishaps import events_of, holding
from tests.support.world import read

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("openclaw")]

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
NOTE = "- The key of the bike shed hangs behind the boiler\n"


class Mind(Pair):
    def __init__(self, root, model):
        super().__init__(lambda name: Host(root, name), {"memory/2024-05-06.md": NOTE})
        self.model, self.claw, self.hermes = model, OpenClaw(self.desk, model), Hermes(self.laptop, model)
        write_skill(self.claw.workspace, "tides")
        for host in (self.desk, self.laptop):
            host.run("agent", "discover", "--yes")
        self.settle()

    def wait_to_hear(self, text):
        wait_until(lambda: holding(self.desk.store / "_onemind", text), 40)

    def talk(self, text, *steps, **more):
        """Through the Gateway. Returns the model's last request."""
        self.model.on(text, *steps)
        self.claw.send(text, **more)
        self.wait_to_hear(steps[-1])
        return self.model.last(text)

    def heard(self):
        return [event.text for event in events_of(self.desk) if event.agent == "openclaw"]


@pytest.fixture(scope="module")
def mind(tmp_path_factory):
    with Model().serving() as model:
        yield Mind(tmp_path_factory.mktemp("mind").resolve(), model)


def test_it_saves_a_fact_and_its_conversation_is_continued_on_the_laptop(mind):
    asked, booked = "Please plan my trip to Berlin", "Booked: code QX7L2, pay by Friday."
    mind.model.on(asked, tool("remember", text="Prefers night trains"), f"[[reply_to_current]] {booked}")
    assert booked in mind.claw.chat(asked)
    mind.wait_to_hear(booked)
    assert mind.heard() == [asked, booked]
    assert ADAPTERS["openclaw"].last_used(mind.claw.workspace) == pytest.approx(time.time(), abs=600)
    mind.settle()
    assert "Prefers night trains" in read(mind.laptop.store / "MEMORY.md")

    mind.model.on("please continue", ("continue_topic", {}), "Ok.")
    mind.hermes.chat("please continue")
    first, second = mind.model.requests["please continue"]
    assert booked in first.text and f'"outcome":"{booked}"' in second.results[0].replace('": "', '":"')


@pytest.fixture(scope="class")
def gateway(mind):
    with mind.claw.gateway():
        yield


@pytest.mark.usefixtures("gateway")
class TestThroughTheGateway:
    def test_hermess_conversation_is_continued_though_a_heartbeat_came_between(self, mind):
        mind.model.on("Do my tax return", "Filed under receipt TX-4410.")
        mind.hermes.chat("Do my tax return")
        mind.laptop.run("bridge", "status"), mind.settle()
        before = mind.heard()
        mind.model.on("Follow the heartbeat", "All is quiet on the desk.")
        mind.claw.call("wake", mode="now", text="A notice")
        wait_until(lambda: "Follow the heartbeat" in mind.model.requests, 40)
        assert "TX-4410" not in mind.model.last("Follow the heartbeat").text

        request = mind.talk("Go on with the tax", tool("continue_topic", topic="tax return"), "The refund is due.")
        assert "TX-4410" in mind.model.requests["Go on with the tax"][0].text and "TX-4410" in request.results[0]
        assert mind.heard() == [*before, "Go on with the tax", "The refund is due."]

    def test_it_gets_recall_on_a_prompt_with_a_picture_and_none_on_an_unrelated_one(self, mind):
        before, picture = mind.heard(), {"type": "image", "mimeType": "image/png", "content": PIXEL}
        asked, unrelated = "Where is the key of my bike shed?", "/tides when is high water"
        assert "hangs behind the boiler" in mind.talk(asked, "In the cellar.", attachments=[picture]).prompt
        assert "OneMind recalls" not in mind.talk(unrelated, "At six sharp.").prompt
        assert mind.heard() == [*before, asked, "In the cellar.", unrelated, "At six sharp."]

    def test_a_message_that_joins_a_running_turn_is_heard(self, mind):
        def interrupted(_):
            mind.claw.send("And add a ferry")
            return "The bus leaves at eight."

        before = mind.heard()
        mind.model.on("Find a bus", interrupted), mind.model.on("And add a ferry", "The ferry leaves at nine.")
        mind.claw.send("Find a bus")
        mind.wait_to_hear("The ferry leaves at nine.")
        said = ["Find a bus", "And add a ferry", "The bus leaves at eight.", "The ferry leaves at nine."]
        assert sorted(mind.heard()) == sorted([*before, *said])

    def test_a_subagent_and_a_silent_reply_are_not_heard(self, mind):
        before, said = mind.heard(), ["Have the birds counted", "A subagent is at it.", "You have a dozen."]
        mind.model.on("Count the geese", lambda request: "12" if "[Subagent Context]" in request.prompt else said[2])
        mind.talk(said[0], tool("sessions_spawn", task="Count the geese"), said[1])
        mind.wait_to_hear(said[2])
        mind.model.on("Just a remark", "NO_REPLY")
        mind.claw.send("Just a remark")
        mind.wait_to_hear("Just a remark")
        assert mind.heard() == [*before, *said, "Just a remark"]
