"""Files as QwenPaw's nightly job writes them into `digest/`."""

import frontmatter

SOURCE = "memory/2026-01-02/breakfast.md"
NODE = "digest/personal/tea.md"


def node(fact, *sources):
    cited = "".join(f"- This was observed in [[{source}|the session record]].\n" for source in sources or [SOURCE])
    post = frontmatter.Post(f"{fact}\n\nWhy: the user said so.\n\n## Sources\n\n{cited}", name="Tea", description=fact)
    return frontmatter.dumps(post) + "\n"


def stored(writer="paw@desk", place=NODE):
    return place.replace("digest/", f"digest/{writer}/", 1)


def received(writer="paw@desk", place=NODE):
    return f"shared-{stored(writer, place)}"
