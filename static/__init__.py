"""The page: ES modules and CSS."""
