"""Checks, scores and ranks BraTS submissions."""
