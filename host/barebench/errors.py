"""Failures that the command line reports as a message and an exit status."""


class BarebenchError(Exception):
    """A failure that the user can act on. Its text names the cause."""

    exit_status = 1


class UsageError(BarebenchError):
    """The call or the plan is wrong, and nothing was run."""

    exit_status = 2


class RunError(BarebenchError):
    """A run broke off, or its results are incomplete."""
