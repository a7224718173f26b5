"""The search: try cuts from large to small, keep each that the fault survives, until none does."""

import os
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from perfconform.files.reduce import forms
from perfconform.files.reduce.faults import Absent, Fault
from perfconform.files.reduce.splices import MAIN, Edit, Files, is_directory, size_of, write_into
from perfconform.files.reduce.stretches import Finder, Stretch, finders
from perfconform.files.reduce.survey import Survey
from perfconform.perfdata import FormatError, Place
from perfconform.perfdata.source import WINDOW
from perfconform.perfdata.store import Store

CANDIDATE = "perf.data"


class Reduction:
    """`best` is a whole recording that shows the fault, at any moment after `start`."""

    best: Files
    survey: Survey
    """Of `best`, or of its expanded form while that is compressed again for each try."""

    def __init__(
        self,
        fault: Fault,
        scratch: Path,
        max_decompressed: int | None,
        on_try: Callable[["Reduction"], object],
    ) -> None:
        self.tries = 0
        self.doing = "the input"
        self._fault = fault
        self._scratch = scratch
        self._max_decompressed = max_decompressed
        self._on_try = on_try
        self._container: int | None = None
        """The type of compressed record, if the fault shows only inside those."""
        self._refused: set[int] = set()
        self._as_directory = False
        """The input is a directory with no file but the main one."""

    def start(self, files: Files, as_directory: bool) -> None:
        """Raises `Absent` if the input does not show the fault."""
        self._as_directory = as_directory and not is_directory(files)
        unpacked = self._unpacked(files)
        try:
            self._start(unpacked)
        except Absent:
            if unpacked is files:
                raise
            self._start(files)  # The fault may be in the compression of the whole.

    def run(self) -> None:
        self._expand()
        before = None
        while before is not self.survey:
            before, self.doing = self.survey, "files"
            while any(self._try(files, None) for files in forms.with_fewer_files(self.survey)):
                pass
            for doing, finder in finders(lambda: self.survey):
                self.doing = doing
                for index in count():
                    if not self._shrink(finder, index):
                        break

    @property
    def is_directory(self) -> bool:
        return self._is_directory(self.best)

    def _is_directory(self, files: Files) -> bool:
        return is_directory(files) or self._as_directory

    def _start(self, files: Files) -> None:
        self._fault.start(self._written(files))
        self.best, self.survey = files, self._surveyed(files)

    def _unpacked(self, files: Files) -> Files:
        """A file that is compressed as a whole, with gzip or the like, as the bytes in it."""
        if self._is_directory(files):
            return files
        path, limit = self._written(files), self._max_decompressed
        with suppress(FormatError):
            store = Store(path, lambda _: None, single_pass=False, max_decompressed=limit)
            with closing(store):
                if store.compression:
                    pieces = (store.read(Place(at), WINDOW) for at in count(0, WINDOW))
                    return {MAIN: b"".join(iter(pieces.__next__, b""))}
        return files

    def _expand(self) -> None:
        """Records can be cut one by one only once they are expanded."""
        self.doing = "compression"
        if container := forms.container_type(self.survey):
            plain = forms.expanded(self.survey)
            if not self._try(plain, None):
                self._container = container
                self._refused.clear()
                if not self._try(plain, None):
                    self._container = None
                    self._refused.clear()

    def _shrink(self, finder: Finder, index: int) -> bool:
        """Cut from one stretch, and say whether there was one at this index."""

        def found() -> Stretch | None:
            return next(iter(finder(self.survey)[index:]), None)

        if not (stretch := found()):
            return False
        size = stretch.length
        while size:
            # From the end, so that a cut leaves the indexes that are still to be tried as they are.
            last = stretch.length
            while last:
                first = max(last - size, 0)
                edit = Edit(stretch.cut(first, last))
                if self._try(self.survey.after(edit), edit):
                    expected, stretch = stretch.length - (last - first), found()
                    if not stretch or stretch.length != expected:
                        return True
                elif stretch.tail_only:
                    break
                last = first
            size = min((size + 1) // 2 if size > 1 else 0, stretch.length)
        return True

    def _try(self, files: Files, edit: Edit | None) -> bool:
        key = hash(tuple(files.items()))
        if key in self._refused or (edit and size_of(files) > size_of(self.survey.files)):
            return False
        if files == self.survey.files:
            return False
        self._on_try(self)
        self.tries += 1
        candidate = files
        if self._container:
            candidate, edit = forms.compressed(self._surveyed(files), self._container), None
        elif not self.survey.header:  # A finding's offset may be one in the unpacked bytes.
            edit = None
        if not self._fault.survives(self._written(candidate), edit):
            self._refused.add(key)
            return False
        self.best = candidate
        self.survey = self._surveyed(files)
        return True

    def _surveyed(self, files: Files) -> Survey:
        return Survey(files, self._written(files), self._max_decompressed)

    def _written(self, files: Files) -> Path:
        """A fresh copy: a command may change the last one, and a survey still has it mapped."""
        folder = self._scratch / "try"
        if os.path.lexists(folder):
            shutil.rmtree(folder)
        path = folder / CANDIDATE
        if self._is_directory(files):
            path.mkdir(parents=True)
            write_into(path, files)
        else:
            folder.mkdir()
            path.write_bytes(files[MAIN])
        return path
