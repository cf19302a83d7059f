"""The read side, shared by pages, the API and commands."""
