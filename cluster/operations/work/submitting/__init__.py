"""Taking work in: which queue it goes to, what makes it unacceptable, and writing its rows."""
