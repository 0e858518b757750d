"""Scores label maps. Only scoring itself loads NumPy and Numba: building a scheme does not."""
