"""The ways in which a virtual machine is lost. None of them says anything about a recorder."""

from perfconform.common.errors import HarnessError


class VmError(HarnessError):
    """A virtual machine cannot do its job."""


class VmDidNotBoot(VmError):
    """The guest never got as far as its command."""


class VmHung(VmError):
    """The guest still runs, but did not do what was awaited in time."""


class VmPanicked(VmError):
    """The guest's kernel panicked, or had an oops."""


class VmKilled(VmError):
    """QEMU was ended from outside, or crashed."""


class VmExited(VmError):
    """The guest's command ended, or shut the guest down, before it did what was awaited."""
