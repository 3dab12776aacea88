"""Finding components, resolving a run's options, and fetching what it needs."""

from memehub.registry.components import KINDS, broken, find, names, providers

__all__ = ["KINDS", "broken", "find", "names", "providers"]
