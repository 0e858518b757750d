"""The job queue. Jobs are database rows; Celery only wakes the workers."""
