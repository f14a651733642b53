"""The one exception that means "fix your input", as opposed to a bug."""


class MorphtokError(Exception):
    """A mistake in a user's files or settings. The message names the cause and the fix."""
