"""The HTTP application around the features' routes."""
