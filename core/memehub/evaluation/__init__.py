"""Scoring a model on labelled memes: comparisons, audits and the report."""
