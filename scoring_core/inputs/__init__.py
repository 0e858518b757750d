"""Reads files as people bring them, and says what is wrong with the rest."""
