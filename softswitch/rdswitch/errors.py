"""The failure that callers tell apart from other UserErrors."""

from rdcommon.errors import UserError


class PipelineError(UserError):
    """A pipeline that is malformed, or outside the subset that this switch runs."""
