"""The architecture as data, and the one forward pass that executes it."""
