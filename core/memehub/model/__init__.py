"""Training, the model folder, and each task's ensemble. This is where votes become decisions."""
