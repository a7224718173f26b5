"""How two recordings differ, apart from what must differ between two runs."""

from perfconform.files.diff.compare import Difference, differences
from perfconform.files.diff.outline import Outline, outline

__all__ = ["Difference", "Outline", "differences", "outline"]
