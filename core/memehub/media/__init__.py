"""Bytes to frames. This is where a meme is opened and decoded."""
