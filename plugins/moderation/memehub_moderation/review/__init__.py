"""Labelling by a person: the queue, the decisions, and retraining on them."""
