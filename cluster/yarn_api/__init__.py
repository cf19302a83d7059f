"""YARN's ResourceManager API under /ws/v1/cluster."""
