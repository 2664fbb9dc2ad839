"""The lines of `status` on what fills the store and the home."""

from collections.abc import Iterator

from onemind_daemon.store.usage import MB, Usage, in_units


def size_lines(size: Usage) -> Iterator[str]:
    parts = {
        "files": size.files,
        "copies of big files": size.current,
        "versions in a conflict": size.disputed,
        "old versions": size.old_versions,
        "journal": size.journal,
        "bridge": size.bridge,
    }
    yield f"Size     {in_units(size.total)}" + f": {_listed(parts)}" * (size.total >= MB)
    if size.largest:
        yield f"Largest  {_listed(size.largest)}"
    here = {
        "old versions": size.old_versions_here,
        "rescued copies": size.rescued,
        "caches and logs": size.rest_of_home,
    }
    if listed := _listed(here, at_least=MB):
        yield f"Local    {listed}"


def _listed(sizes: dict[str, int], at_least: int = 1000) -> str:
    return ", ".join(f"{name} {in_units(size)}" for name, size in sizes.items() if size >= at_least)
