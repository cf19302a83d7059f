"""The agent on a node, and the keepers of its containers. HTTP only, and no Django."""
