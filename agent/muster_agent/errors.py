"""The ways in which a resource, or a whole run, can fail."""


class ResourceError(Exception):
    """One resource cannot be put right. From `parse`, it means that the catalog is wrong, and nothing is applied."""


class CommandTimeoutError(ResourceError):
    """A command outlasted its time, and was stopped."""


class CatalogError(Exception):
    """The catalog cannot be applied at all. Nothing has been changed."""


class RunRefusedError(Exception):
    """No run was started: another is in progress, runs are disabled, or the stored state is of a later release."""
