"""Views that no framework is needed for: a read-only agent's files, and rendered templates."""

import json
import re

from onemind_daemon.adapters.base import LastGiven, View, ViewObstacle
from onemind_daemon.merge.diff.align import align
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.diff.overlay import overlay
from onemind_daemon.store import placeholders
from onemind_daemon.store.likely_secrets import likely_secrets_in
from onemind_daemon.store.placeholders import PLACEHOLDER
from onemind_daemon.store.spellings import spelt_like
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import is_strict


def _lines(data: bytes | None) -> list[str]:
    return MARKDOWN.split(decode(data or b"")[0])


class Private(View):
    """Receives the shared text, and keeps its own edits to itself."""

    is_private = True

    def __init__(self, mergeable: bool, shown_by: View | None = None) -> None:
        self._mergeable, self._shown_by = mergeable, shown_by or View()
        self.key = f"private {self._shown_by.key}".strip()

    def _shown(self, shared: bytes | None) -> bytes:
        return self._shown_by.to_local(shared or b"", None, LastGiven(None))

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        return last.shared

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        if local is None or not self.withholds(local, last):
            return self._shown(shared)
        old, ours, new = map(_lines, (self._shown(last.shared), local, self._shown(shared)))
        if not self._mergeable or ours == new:
            return local
        return decode(local)[1].encode(MARKDOWN.join(overlay(old, ours, new)))

    def withholds(self, local: bytes, last: LastGiven) -> bool:
        return _lines(local) not in (_lines(last.shared), _lines(self._shown(last.shared)))


class Rendered(View):
    """A template with this machine's values in it."""

    def __init__(self, values: dict[str, str], suffix: str, private: bool = False) -> None:
        self._values, self._suffix, self.is_private = values, suffix.lower(), private
        self.key = json.dumps(values, sort_keys=True)

    def _render(self, template: bytes | None, key: str = "") -> list[placeholders.RenderedLine]:
        return placeholders.render(decode(template or b"")[0], self._values_at(key), self._suffix)

    def _values_at(self, key: str) -> dict[str, str]:
        return json.loads(key) if key.startswith("{") else self._values

    def _as_rendered(self, local: bytes, last: LastGiven) -> tuple[list[placeholders.RenderedLine], list[str]]:
        """The lines that the file was given, and those that it has now, less any mere respelling of a path."""
        given, paths = self._render(last.shared, last.key), _paths_among(self._values_at(last.key))
        return given, spelt_like(decode(local)[0].split("\n"), (line.text for line in given), paths)

    def _must_stay(self, line: str, template: str, values: dict[str, str]) -> bool:
        local = (found for each in (values, self._values) for found in placeholders.local_values_in(line, each))
        known = template + template.replace("\\/", "/")
        return any(found not in known for found in (*likely_secrets_in(line), *local))

    def obstacle(self, template: bytes | None) -> ViewObstacle | None:
        if not (missing := placeholders.missing_in(decode(template or b"")[0], self._values)):
            return None
        names = " or ".join(f"{{{name}}}" for name in missing)
        cause = f"This machine has no value for {names}, so the file waits for one."
        return ViewObstacle(cause, placeholders.how_to_set(missing))

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        if self.is_private:
            return last.shared
        text, withheld = self._to_template(local, last)
        if withheld and self._suffix == ".json":
            text = re.sub(r",(\s*\n\s*[}\]])", r"\1", text)
        if withheld and not self._parses(text) and self._parses(decode(last.shared or b"")[0]):
            return last.shared
        before, style = decode(last.shared or b"")
        return last.shared if text.rstrip("\n") == before.rstrip("\n") else style.encode(text)

    def _to_template(self, local: bytes, last: LastGiven) -> tuple[str, bool]:
        """Also says whether lines were left out for holding a secret, or a value of this machine's."""
        old, new = self._as_rendered(local, last)
        alignment = align([line.text for line in old], new, MARKDOWN.replaces)
        untouched = alignment.same | alignment.moved
        edited = [j for j in range(len(new)) if j not in untouched]
        gone = [*alignment.dropped, *alignment.replaced.values()]
        fillings = [filling for i in gone for filling in old[i].fillings]
        restored = placeholders.restore([new[j] for j in edited], fillings, self._suffix)
        template, values = decode(last.shared or b"")[0], self._values_at(last.key)
        changed, before = dict(zip(edited, restored, strict=True)), {i: old[i].template for i in gone}
        filled_in = _in_place_of_placeholders(changed, before, {*values, *placeholders.missing_in(template, values)})
        # Where a placeholder has gone, a folder may have been typed for it, and must not get another name.
        if set(PLACEHOLDER.findall("".join(before.values()))) <= set(PLACEHOLDER.findall("".join(restored))):
            changed = {
                j: placeholders.with_folders_named(x, template, values, self._suffix) for j, x in changed.items()
            }
        secret = {*filled_in, *(j for j, line in changed.items() if self._must_stay(line, template, values))}
        lines = {j: old[i].template for j, i in untouched.items()} | changed
        replaced = alignment.replaced | filled_in
        if any("PRIVATE KEY" in lines[j] for j in secret):
            return template, True  # the key itself is on the following lines
        for j in secret:
            if j in replaced:
                lines[j] = old[replaced[j]].template
            else:
                del lines[j]
        return "\n".join(lines[j] for j in sorted(lines)), bool(secret)

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        if obstacle := self.obstacle(shared):
            raise obstacle
        lines = [line.text for line in self._render(shared)]
        if local is None:
            return decode(shared)[1].encode("\n".join(lines))
        given, current = self._as_rendered(local, last)
        base = [line.text for line in given]
        if self.withholds(local, last):
            clean, lines = lines, overlay(base, current, lines)
            if not self._parses("\n".join(lines)) and self._parses("\n".join(clean)):
                raise ViewObstacle(
                    "The template changed next to lines that stay on this machine, so the file was left as it is.",
                    "Give the local values names with `onemind placeholder set`, then delete the file.",
                )
        # Whoever spelt a path in their own way here may need it so.
        edited = sorted(set(decode(local)[0].split("\n")).difference(base))
        return decode(local or shared)[1].encode("\n".join(spelt_like(lines, edited, _paths_among(self._values))))

    def withholds(self, local: bytes, last: LastGiven) -> bool:
        text, withheld = self._to_template(local, last)
        return withheld or (self.is_private and text != decode(last.shared or b"")[0])

    def _parses(self, text: str) -> bool:
        """False also where a key stands twice, which most parsers would settle silently."""
        import yaml

        text = PLACEHOLDER.sub("0", text)
        if self._suffix == ".json":
            return is_strict(text)
        try:
            list(yaml.parse(text) if self._suffix in (".yaml", ".yml") else ())
        except (ValueError, RecursionError, yaml.YAMLError):
            return False
        return True


def _paths_among(values: dict[str, str]) -> list[str]:
    return list(filter(placeholders.is_path, values.values()))


def _in_place_of_placeholders(edited: dict[int, str], gone: dict[int, str], names: set[str]) -> dict[int, int]:
    """`key: abc123` where the template had `key: {KEY}`. Each such line, with the line that it replaces."""
    found = {}
    for i, was in gone.items():
        starts = [was[: match.start()].lstrip() for match in PLACEHOLDER.finditer(was) if match[1] in names]
        for j, line in ((j, line.lstrip()) for j, line in edited.items()):
            has_fewer = len(PLACEHOLDER.findall(line)) < len(PLACEHOLDER.findall(was))
            after = [line[len(start) :] for start in starts if line.startswith(start) and (start or len(gone) == 1)]
            if has_fewer and j not in found and any(rest.strip() and not PLACEHOLDER.match(rest) for rest in after):
                found[j] = i
                break
    return found
