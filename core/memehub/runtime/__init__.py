"""Where networks run: devices, pretrained weights, checkpoints, and safe writes to disk."""
