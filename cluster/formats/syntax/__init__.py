"""From text or bytes to plain values, within the limits. Nothing here knows what a cluster is."""
