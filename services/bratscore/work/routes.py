from fastapi import APIRouter

from bratscore.api.dependencies import Db, Who
from bratscore.work.overview import FailureView, QueueView, describe_queue, list_failures

router = APIRouter(tags=["Organizing"])


@router.get("/queue")
def get_queue(db: Db, caller: Who) -> QueueView:
    with db.read() as session:
        return describe_queue(session, caller)


@router.get("/failures")
def get_failures(db: Db, caller: Who) -> list[FailureView]:
    """Submissions whose last scoring failed, with the cause."""
    with db.read() as session:
        return list_failures(session, caller)
