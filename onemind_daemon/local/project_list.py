"""The projects that this machine knows of, for the user."""

from collections import defaultdict

from msgspec import Struct

from onemind_daemon.errors import Problem
from onemind_daemon.local.projects import Survey, notes_in
from onemind_daemon.local.reader import Reader
from onemind_daemon.store import layout


class Project(Struct, frozen=True):
    project: str
    shared: bool
    notes: int
    clones: list[str]
    folders: list[str]
    """Where this machine's coding agents keep its notes."""
    problems: list[Problem]


def projects_of(reader: Reader) -> list[Project]:
    survey, notes = Survey(reader.setup, reader.manifest), defaultdict[str, set[str]](set)
    folders, problems = defaultdict[str, list[str]](list), defaultdict[str, list[Problem]](list)
    for path in reader.files.files(layout.PROJECTS):
        notes[layout.project_in(path)].add(path.split("/", 2)[2])
    for folder in survey.folders():
        if project := folder.project:
            folders[project].append(folder.location)
            notes[project].update(notes_in(folder.location))
        elif problem := folder.problem:
            for project in folder.present:
                problems[project].append(problem)
    clones = {project: sorted(each) for project, each in survey.clones().items() if each}
    return [
        Project(
            name,
            reader.manifest.shares_project(name),
            len(notes[name]),
            clones.get(name, []),
            folders[name],
            problems[name],
        )
        for name in sorted({*clones, *notes})
    ]


def kept_in_folders(reader: Reader) -> list[Problem]:
    """Those of shared projects that do not travel all the same."""
    if not (manifest := reader.manifest).shared_projects:
        return []
    folders = Survey(reader.setup, manifest).folders()
    found = (each.problem for each in folders if any(name and manifest.shares_project(name) for name in each.present))
    return list(filter(None, found))
