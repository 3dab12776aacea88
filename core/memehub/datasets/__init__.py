"""Tables, discovery, labels and policies: from what a user points at to memes and tasks."""
