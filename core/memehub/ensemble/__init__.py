"""Folds, training, the model folder and decisions."""
