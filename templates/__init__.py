"""Jinja2 pages."""
