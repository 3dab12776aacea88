"""The classifier, which asks the experts about each meme, and the outputs that it writes."""
