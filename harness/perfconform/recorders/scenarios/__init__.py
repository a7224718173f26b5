"""Scenarios: who exists, in which namespaces, doing what, and how it is recorded."""
