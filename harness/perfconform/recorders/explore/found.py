"""The folder of shrunk scenarios: one file for each fault."""

import re
from pathlib import Path

from perfconform.common import atomic, written
from perfconform.common.text import distinct
from perfconform.recorders.explore.attempts import Symptom
from perfconform.recorders.explore.draft import Draft

_VERBS_IN_A_NAME = 4


class Found:
    def __init__(self, out: Path) -> None:
        self._out, self.folder = out, out / "found"
        self.drafts: dict[str, Draft] = {}
        """By name."""
        self.symptoms: dict[str, set[Symptom]] = {}

    def set_aside(self) -> None:
        """An earlier run's files move to found.old."""
        old = self.folder.with_name("found.old")
        for path in sorted(self.folder.glob("*.yaml")):
            is_ours = written.is_ours(self._out, path)
            written.make_way_for_folder(old)
            old.mkdir(exist_ok=True)
            written.clear(self._out, old / path.name)
            path.rename(old / path.name)
            if is_ours:
                written.note(self._out, old / path.name)
        written.make_way_for_folder(self.folder)
        self.folder.mkdir(exist_ok=True)

    def name_for(self, draft: Draft, rule: str) -> str:
        """The same in each run, so that a known failure can name it: `live-comm-exec-rename`."""
        if name := next((name for name, own in self.drafts.items() if own == draft), ""):
            return name
        verbs = [entry.verb for entry in draft.entries][-_VERBS_IN_A_NAME:]
        return distinct([*self.drafts, re.sub(r"\W+", "-", " ".join([rule, *verbs]))], "-")[-1]

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.yaml"

    def add(self, name: str, draft: Draft, summary: str, symptoms: set[Symptom]) -> None:
        if name not in self.drafts:
            atomic.write_text(self.path(name), draft.text(summary))
            written.note(self._out, self.path(name))
        self.drafts[name] = draft
        self.symptoms.setdefault(name, set()).update(symptoms)

    def showing(self, symptom: Symptom) -> list[Draft]:
        return [self.drafts[name] for name, own in self.symptoms.items() if symptom in own]
