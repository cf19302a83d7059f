"""What runs away from the server: the node agent and the client commands. HTTP only, and no Django."""
