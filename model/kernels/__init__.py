"""Array operations and their derivatives."""
