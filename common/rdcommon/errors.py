"""The one exception that commands show to the user, and how a message quotes a value."""

MAX_QUOTED = 60


class UserError(Exception):
    """Something the user can fix. The message names the location, the cause and the fix."""


def quoted(value: object) -> str:
    """A user's value for a message: on one line, short, and with control characters escaped."""
    text = repr(value)
    return text if len(text) <= MAX_QUOTED else text[: MAX_QUOTED - 3] + "..."
