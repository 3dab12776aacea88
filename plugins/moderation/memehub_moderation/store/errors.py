"""The failure that users of the store answer in a way of their own."""

from memehub import UsageError


class ConflictError(UsageError):
    """Somebody else has changed this since it was shown."""
