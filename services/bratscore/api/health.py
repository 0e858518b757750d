from fastapi import APIRouter

router = APIRouter(tags=["Operations"])


@router.get("/healthz")
async def liveness() -> dict[str, str]:
    """The process answers. Checks no dependency, so that an outage restarts nothing."""
    return {"status": "ok"}
