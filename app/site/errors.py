"""The error that stops a build."""


class BuildError(Exception):
    """Its message is for the terminal, so it has no code and no translation."""
