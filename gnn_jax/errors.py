"""The error that a user can mend."""


class UserError(Exception):
    """Names a cause and its remedy. The command prints it without a traceback."""
