"""Challenges, their phases, and the versions of what a phase is scored against."""
