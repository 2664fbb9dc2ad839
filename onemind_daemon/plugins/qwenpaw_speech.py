"""Tells a person's words from all else that QwenPaw gives its model as the user's. For the plugin and the adapter."""

import re

_FROM_AN_AGENT = re.compile(r"\s*\[(Agent [\w.-]+ requesting|来自智能体 )")
_ADDED = re.compile(
    r"\A# (BOOTSTRAP MODE|引导模式)\n.*?\n---\n|\n\n<skill>\n<name>.*</skill>"
    r"|^(User uploaded a file|用户上传文件)[^\n]*(downloaded to|已经下载到) [^\n]*\n?",
    re.DOTALL | re.MULTILINE,
)
_MISSION = re.compile(r"Starting Mission Mode: .*?\nTask \(saved in [^\n]*\n> (.*?)\n\n", re.DOTALL)


def typed_in(text: str) -> str | None:
    """None if another agent wrote it."""
    text = _ADDED.sub("", text).strip()
    if _FROM_AN_AGENT.match(text):
        return None
    return f"/mission {task[1]}" if (task := _MISSION.match(text)) else text
