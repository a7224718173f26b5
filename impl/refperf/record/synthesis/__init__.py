"""Synthesis: records for the tasks and maps that were there before the kernel began to report.

The kernel's tracking is switched on first. So whatever is born during the scan is in the scan,
in the kernel's records, or in both, and never in neither.
"""
