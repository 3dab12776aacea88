"""Scores, their intervals, and the per-meme predictions that they are made from."""
