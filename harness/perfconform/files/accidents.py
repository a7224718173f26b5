"""One finding for one accident, though the reader meets it in each part that it reaches into."""

from perfconform.perfdata import FormatError
from perfconform.perfdata.damage import CUT_SHORT, ZEROED, OnDamage


class Accidents:
    """Passes damage on to `report`, unless it follows from damage that came before."""

    def __init__(self, report: OnDamage) -> None:
        self.overwritten_until = 0
        """Where the attributes end, if they lie over the first records."""
        self._report = report
        self._lost_ends: set[tuple[str, str | None]] = set()
        """The cause of each, and the `data.N` file that it is in."""
        self._unfinished: FormatError | None = None

    @property
    def end_is_lost(self) -> bool:
        return bool(self._lost_ends)

    def note(self, damage: FormatError) -> None:
        place = damage.skipped.place if damage.skipped else None
        file = place.file if place else None
        if (damage.cause, file) in self._lost_ends:
            return
        if damage.rule == "compressed.file":
            self._lost_ends.add((CUT_SHORT, None))
        if damage.cause in (CUT_SHORT, ZEROED):
            self._lost_ends.add((damage.cause, file))
            if self._unfinished and place:
                self._unfinished.cause = f"{self._unfinished.cause}. Whole records end at {place}"
                return
        if damage.rule == "header.finished":
            self._unfinished = damage
        elif not (place and not file and place.offset < self.overwritten_until):
            self._report(damage)

    def finish(self) -> None:
        """A killed recorder's finding waits until it is known where the records end."""
        if self._unfinished:
            self._report(self._unfinished)
