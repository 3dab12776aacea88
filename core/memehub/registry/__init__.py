"""Finding components, resolving a run's options, and fetching what it needs."""
