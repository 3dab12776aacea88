"""From label cells and policies to tasks."""
