"""How the built-in models are trained. This package is not in the wheel, so no other package may import it."""
