"""Debian kernels and perf builds: catalog, download, verification and cache."""
