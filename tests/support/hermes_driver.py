"""Runs in Hermes's own interpreter. It writes turns as Hermes does, and prints what Hermes loads."""

import json

from agent.prompt_builder import load_soul_md
from agent.skill_commands import build_skill_invocation_message, build_stacked_skill_invocation_message
from hermes_state import SessionDB
from tools.memory_tool import MemoryStore
from tools.threat_patterns import _PATTERNS, INVISIBLE_CHARS

records = SessionDB()
records.create_session("s", "cli")
image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
turns = [
    ("user", build_skill_invocation_message("/bees", "smoke the hive")),
    ("user", build_stacked_skill_invocation_message(["/bees", "/jam"], "for Sunday")[0]),
    ("user", [{"type": "text", "text": "Which bee is this?"}, image]),
    ("assistant", "A drone."),
]
for role, content in turns:
    records.append_message("s", role, content)
records.end_session("s", "compression")
records.create_session("s2", "cli", parent_session_id="s")
for role, content in (*turns[2:], ("user", "Thanks.")):
    records.append_message("s2", role, content)

memory = MemoryStore()
memory.load_from_disk()
loaded = {"soul": load_soul_md(), "memory": memory.format_for_system_prompt("memory")}
scanner = {"rules": _PATTERNS, "invisible": sorted(INVISIBLE_CHARS)}
print(json.dumps(loaded | scanner | {"added": memory.add("memory", "x" * 400)["success"]}))
