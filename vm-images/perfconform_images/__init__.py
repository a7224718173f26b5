"""Kernels and perf builds from Debian's archive: downloaded, verified, unpacked and cached."""

from perfconform_images.architectures import ARCHITECTURES, Architecture
from perfconform_images.cache import cache_folder
from perfconform_images.catalog import SERIES, is_series
from perfconform_images.errors import ImageError, Progress, SpecError
from perfconform_images.host import Requirement, find_program, missing_requirements
from perfconform_images.kernels import Kernel, cached_kernel, kernel
from perfconform_images.lock import Lock
from perfconform_images.perfs import PerfBuild, cached_perf, perf

__all__ = [
    "ARCHITECTURES",
    "SERIES",
    "Architecture",
    "ImageError",
    "Kernel",
    "Lock",
    "PerfBuild",
    "Progress",
    "Requirement",
    "SpecError",
    "cache_folder",
    "cached_kernel",
    "cached_perf",
    "find_program",
    "is_series",
    "kernel",
    "missing_requirements",
    "perf",
]
