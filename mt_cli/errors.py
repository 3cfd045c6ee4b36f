"""The one error that is the user's to mend."""


class UserError(Exception):
    """Shown as it is, with no traceback: name the file, line or key, and the mend."""
