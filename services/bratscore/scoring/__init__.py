"""The jobs that turn a submission into a result."""
