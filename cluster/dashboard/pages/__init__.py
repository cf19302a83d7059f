"""The pages that show things."""
