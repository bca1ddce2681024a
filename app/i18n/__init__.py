"""Translations from gettext catalogs."""
