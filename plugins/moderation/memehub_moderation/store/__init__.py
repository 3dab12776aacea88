"""People's decisions, and the memes that are kept with them."""
