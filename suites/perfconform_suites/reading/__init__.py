"""The fixtures that `perfconform readers` gives to a reader, and what rebuilds them."""

from pathlib import Path

DESCRIPTIONS = Path(__file__).parent / "descriptions"
FIXTURES = Path(__file__).parent / "fixtures"
