"""Training and the model folder. Here experts judge a meme, and their votes become a decision."""
