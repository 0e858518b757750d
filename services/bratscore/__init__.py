"""The bratscore service, its command line and its client."""
