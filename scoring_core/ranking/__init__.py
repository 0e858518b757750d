"""Orders teams: the live board in `board`, the final ranking and its report in `run`."""
