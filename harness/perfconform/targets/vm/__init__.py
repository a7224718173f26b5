"""Booting a kernel under QEMU, without root, on a read-only view of this machine's files."""
