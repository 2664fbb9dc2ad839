"""Runs in Hermes's own interpreter: one turn, set up as its gateway does for a message, with no platform connected."""

import sys

from gateway.session_context import set_session_vars
from hermes_cli.plugins import discover_plugins
from run_agent import AIAgent

url, key, text = sys.argv[1:]
_, _, platform, _, chat = key.split(":")
discover_plugins()
set_session_vars(platform=platform, chat_id=chat, session_key=key)
model = {"base_url": url, "api_key": "dummy", "provider": "custom", "model": "fake"}
agent = AIAgent(**model, platform=platform, quiet_mode=True, enabled_toolsets=["file", "terminal", "memory", "onemind"])
print(agent.run_conversation(text)["final_response"])
