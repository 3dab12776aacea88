"""A meme's text and embeddings, their cache, and near-duplicates."""
