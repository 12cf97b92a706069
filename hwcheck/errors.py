"""The error that is the caller's to mend."""


class InputError(Exception):
    """Bad usage, spec or input. The command line prints the message and exits 2."""
