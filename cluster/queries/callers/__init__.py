"""Who is asking, what they may do, and when their turn comes."""
