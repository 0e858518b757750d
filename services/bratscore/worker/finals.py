"""The job that queues the hidden runs of some of a large phase's final entries."""

from bratscore.domain.containers.finals import FinalsChunk, start_chunk
from bratscore.domain.jobs.attempt import Attempt


def queue_finals(attempt: Attempt) -> None:
    """Queue the chunk's runs and add the next chunk's job, in one transaction."""
    with attempt.complete() as session:
        start_chunk(session, FinalsChunk.model_validate(attempt.lease.payload))
