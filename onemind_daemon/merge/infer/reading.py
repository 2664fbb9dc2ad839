"""What a save is taken to mean."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from msgspec.structs import replace as replace_in_struct

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Alignment, Lines
from onemind_daemon.merge.infer.wording import reworded
from onemind_daemon.merge.lines.versions import Base
from onemind_daemon.merge.records import Doubt


@dataclass(frozen=True)
class Reading:
    base: Base
    alignment: Alignment
    kept: set[int] = field(default_factory=set)
    """Lines of the base that the save lacks, and that stay because its writer never had them."""
    superseded: tuple[str, ...] = ()
    """Lines that are not in the base, and that go because the save has them in other words."""
    doubt: Doubt | None = None
    gone_already: set[int] = field(default_factory=set)
    """Lines that a newer version took out too. No line counts as their heir, or a doubt would also be a conflict."""

    def reworded(self, new: Lines) -> set[int]:
        """The lines of the base that the save lacks, and that live on in its `new` ones."""
        old, missing = self.base.lines, self.alignment.missing
        staying = (line for i, line in enumerate(old) if i not in missing)
        return set(map(int, reworded({str(i): old[i] for i in missing}, new, staying)))

    def doubting(self, unsure: set[int], new: Lines = ()) -> "Reading":
        """The writer may never have had these lines of the base. All are listed, and stay unless `new` rewords them."""
        slots, unsure = self.base.slots, unsure - self.kept
        if not any(likeness.words(self.base.lines[i]) for i in unsure):
            return self
        going = unsure & self.reworded(new) if new else set()
        doubt, staying = self.doubt or Doubt(self.base.version), tuple(slots[i] for i in sorted(unsure - going))
        dropped = (slot for slot in (*doubt.dropped, *(slots[i] for i in sorted(going))) if slot not in staying)
        doubt = replace_in_struct(doubt, kept=(*doubt.kept, *staying), dropped=tuple(dict.fromkeys(dropped)))
        return replace(self, kept=self.kept | unsure - going, doubt=doubt)

    def listing(self, going: Iterable[str]) -> "Reading":
        """These lines go as the save says, though the writer may never have had them."""
        doubt = self.doubt or Doubt(self.base.version)
        return replace(self, doubt=replace_in_struct(doubt, dropped=tuple(dict.fromkeys((*doubt.dropped, *going)))))
