"""The worker's side: planning and committing rounds, surveys, and the watch for silent agents."""
