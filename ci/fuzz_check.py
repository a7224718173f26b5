"""Fuzz `perfconform check`, `diff` and the reader with atheris, which is not a dependency.

It starts from the reader fixtures and from any folders given, and stops at the first traceback,
hang or large allocation, leaving the input in the current folder. Flags are libFuzzer's.

example: pip install atheris && python ci/fuzz_check.py -max_total_time=600
"""

import io
import sys
import tempfile
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import atheris  # type: ignore  # installed by hand, for this script alone

with atheris.instrument_imports(include=["perfconform"]):
    import perfconform
    from perfconform.files.check import check_file
    from perfconform.files.diff import outline
    from perfconform.results.rule import Level

LIMITS = ["-timeout=10", "-rss_limit_mb=1000", "-malloc_limit_mb=256", "-max_len=8192"]
MAX_DECOMPRESSED = 1 << 16


def one_input(data: bytes) -> None:
    report = check_file(io.BytesIO(data), max_decompressed=MAX_DECOMPRESSED)
    for _, finding in report.findings:
        assert finding.offset is not None
        assert all(text.isprintable() for text in (finding.message, *finding.excerpt))
    with suppress(perfconform.FormatError, perfconform.DecompressionLimitError):
        outline(io.BytesIO(data), MAX_DECOMPRESSED)
        if reader_finds_damage(data):
            assert any(rule.level == Level.REQUIRED for rule, _ in report.findings)


def reader_finds_damage(data: bytes) -> bool:
    errors: list[perfconform.FormatError] = []
    with perfconform.open(
        io.BytesIO(data), on_damage=errors.append, max_decompressed=MAX_DECOMPRESSED
    ) as recording:
        damaged = [record for record in recording.records() if record.damaged]
        return bool(errors or damaged or any(f.damage for f in recording.features.values()))


def main() -> None:
    fixtures = Path(str(files("perfconform_suites"))) / "reading" / "fixtures"
    with tempfile.TemporaryDirectory() as corpus:
        for path in filter(Path.is_file, fixtures.glob("*.data")):
            Path(corpus, path.name).write_bytes(path.read_bytes())
        atheris.Setup([sys.argv[0], corpus, *LIMITS, *sys.argv[1:]], one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
