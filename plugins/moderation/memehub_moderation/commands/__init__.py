"""The commands. Each imports the rest of the plugin only when it runs."""
