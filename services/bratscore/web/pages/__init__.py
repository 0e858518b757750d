"""The routes of the pages. They decide nothing: each feature checks access for itself."""
