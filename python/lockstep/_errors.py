"""What the executable's exit statuses and warnings become."""


class Error(Exception):
    """A command has failed."""

    __module__ = "lockstep"


class InputError(Error, ValueError):
    """Bad data, or a bad value of a setting."""

    __module__ = "lockstep"


class Interrupted(Error):
    """A signal from outside has stopped a run at a checkpoint."""

    __module__ = "lockstep"


class LockstepWarning(UserWarning):
    """Something looks wrong, and the command has gone on."""

    __module__ = "lockstep"
