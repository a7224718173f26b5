"""The bundles in `recorded/`, to be spoiled and judged again in memory, without root.

They come from a VM, where `ci/record_bundles.sh` records them again.
"""

import copy
import tarfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from perfconform.evidence.bundle import open_bundle
from perfconform.recorders import judge
from perfconform.recorders.rules import RULES
from perfconform.results.verdict import verdict_of

FOLDER = Path(__file__).with_name("recorded")
NAMES = sorted(path.name.removesuffix(".tar.xz") for path in FOLDER.glob("*.tar.xz"))


def unpack(name, folder):
    with tarfile.open(FOLDER / f"{name}.tar.xz") as archive:
        (folder / name).mkdir()
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / name / member.name).write_bytes(archive.extractfile(member).read())
    return open_bundle(folder / name)


def run_of(bundle):
    return judge._runs(bundle, *judge._contents(bundle))[0]


def findings(rule, run):
    return verdict_of(RULES.by_name[rule], run).findings


class Draft:
    """A run whose records, features and attributes can be changed. The original stays as it is."""

    def __init__(self, run):
        self.original, self.evidence = run, run.evidence
        self.records = list(run.records)
        self.features, self.attributes = dict(run.header.features), list(run.header.attributes)

    def find(self, of_type, /, **wanted):
        found = (record for record in self.records if record.type == of_type)
        return next(r for r in found if wanted.items() <= r.fields.items())

    def change(self, record, /, **fields):
        self.records[self.records.index(record)] = record.replace(**fields)

    @contextmanager
    def value(self, name):
        """A feature's value, to be changed in place."""
        value = copy.deepcopy(self.features[name].value)
        yield value
        self.set(name, value)

    def set(self, name, value):
        self.features[name] = self.features[name].replace(value)

    def run(self):
        header = replace(self.original.header, features=self.features, attributes=self.attributes)
        return replace(self.original, header=header, records=self.records, evidence=self.evidence)
