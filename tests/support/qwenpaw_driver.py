"""Runs in QwenPaw's own interpreter, and answers one JSON request a line with QwenPaw's own code.

Importing QwenPaw takes many seconds, so one process serves a whole test.
"""

import asyncio
import json
import sys
from pathlib import Path
from types import SimpleNamespace


def go_offline():
    from qwenpaw.providers.provider_manager import ProviderManager

    providers = ProviderManager.get_instance()
    for provider in providers.startup_sync_provider_ids():
        providers.update_provider(provider, {"enabled": False})


def prompt(workspace):
    from qwenpaw.runtime.prompt_contributors import WorkspacePromptFilesContributor

    return WorkspacePromptFilesContributor().contribute_sync(SimpleNamespace(workspace_dir=Path(workspace), extras={}))


def memory(workspace):
    from qwenpaw.agents.memory.agent_md_manager import AgentMdManager

    return AgentMdManager(workspace).read_working_md("MEMORY.md")


def skills(workspace):
    from qwenpaw.agents.skill_system import ensure_skills_initialized, resolve_effective_skills

    ensure_skills_initialized(Path(workspace))
    return sorted(resolve_effective_skills(Path(workspace), "console"))


def switch_in_console(workspace, name, enabled):
    from qwenpaw.agents.skill_system import SkillService

    service = SkillService(Path(workspace))
    return (service.enable_skill if enabled else service.disable_skill)(name)["success"]


def save_in_console(workspace, name, content, new_name=None):
    from qwenpaw.agents.skill_system import SkillService

    return SkillService(Path(workspace)).save_skill(skill_name=name, content=content, target_name=new_name)["success"]


def limit_channels(workspace, name, channels):
    from qwenpaw.agents.skill_system import SkillService

    return SkillService(Path(workspace)).set_skill_channels(name, channels)


def write_file(path, content):
    from qwenpaw.agents.tools import file_io

    return str(asyncio.run(file_io.write_file(path, content)))


def switch_language(workspace, language):
    """What the console's language setting calls."""
    from qwenpaw.agents.utils import copy_workspace_md_files

    return copy_workspace_md_files(language, Path(workspace), only_if_missing=False)


def rebuild_day_index(workspace, date):
    from reme.steps.file_io._daily_index import refresh_day_index

    return asyncio.run(refresh_day_index(SimpleNamespace(workspace_path=workspace), date, "memory"))["changed"]


if __name__ == "__main__":
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(globals()[name](*arguments)), file=replies, flush=True)
