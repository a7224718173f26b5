"""Fixtures that the tests of every package share."""

import gzip
import json
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parent.parent / "shared" / "corpus"


def pytest_generate_tests(metafunc):
    """A test that takes `corpus_entry` runs once for each object in the corpus's index."""
    if "corpus_entry" in metafunc.fixturenames:
        index = CORPUS / "index.json"
        entries = json.loads(index.read_text()) if index.exists() else []
        metafunc.parametrize(
            "corpus_entry",
            [pytest.param(e, id=e["path"], marks=pytest.mark.corpus) for e in entries],
        )


@pytest.fixture
def corpus_file(corpus_entry, tmp_path):
    """The uncompressed recording of `corpus_entry`."""
    path = tmp_path / "perf.data"
    path.write_bytes(gzip.decompress((CORPUS / corpus_entry["path"]).read_bytes()))
    yield path
    path.unlink(missing_ok=True)
