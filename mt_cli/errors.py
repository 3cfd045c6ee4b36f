"""The exception for mistakes that the user can fix."""


class UserError(Exception):
    """Its message is shown with no traceback, so it must name the file, line or key, and say how to fix it."""


def describe(error: UserError | OSError) -> str:
    return f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else str(error)
