"""A ResourceManager's answers, saved in files or fetched from one that runs."""
