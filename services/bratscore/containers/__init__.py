"""Entries that are container images: their rehearsal, and their run on the hidden cases.

`local` and all that it imports need no server package, so a participant's machine runs the same
sandbox as the runner.
"""
