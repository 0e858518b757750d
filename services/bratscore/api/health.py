"""The routes that probes and Prometheus call."""

import logging
import secrets
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Header, Request, Response

from bratscore.api.dependencies import CurrentRuntime
from bratscore.api.metrics import render_metrics
from bratscore.api.readiness import Readiness
from bratscore.contract.operations import PROXY_HEADER, ReadinessView
from bratscore.contract.problems import NotFound, Unauthenticated
from bratscore.domain.operations.totals import count_again, current_totals

router = APIRouter(tags=["Operations"])

_PROMETHEUS_TEXT = "text/plain; version=0.0.4"

log = logging.getLogger(__name__)


def _proxy_state(request: Request) -> str:
    forwarded = ",".join(request.headers.getlist("x-forwarded-for"))
    if not forwarded or request.client is None:
        return "none"
    # A client that uvicorn took from the header has the port that stands there, or else 0.
    host, port = request.client
    if port == 0 or f":{port}" in forwarded:
        return "trusted"
    log.warning("%s sent X-Forwarded-For, and is not among BRATSCORE_TRUSTED_PROXIES", host)
    return "untrusted"


@router.get("/healthz")
async def liveness(request: Request, response: Response) -> dict[str, str]:
    """The process answers. Checks no dependency, so that an outage restarts nothing."""
    response.headers[PROXY_HEADER] = _proxy_state(request)
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": ReadinessView, "description": "Unavailable"}})
async def readiness(request: Request, response: Response, runtime: CurrentRuntime) -> ReadinessView:
    """Within two seconds. 503 without the database or the store; `degraded` without the broker."""
    state = request.app.state
    if not hasattr(state, "readiness"):
        state.readiness = Readiness(runtime)
    view: ReadinessView = await state.readiness.check()
    if view.status == "unavailable":
        response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
    return view


@router.get("/metrics", include_in_schema=False)
def metrics(
    runtime: CurrentRuntime,
    afterwards: BackgroundTasks,
    authorization: Annotated[str, Header()] = "",
) -> Response:
    token = runtime.settings.metrics_token.get_secret_value()
    if not token:
        raise NotFound("page: BRATSCORE_METRICS_TOKEN is not set")
    scheme, _, given = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), token.encode()):
        raise Unauthenticated("metrics-token", "Send BRATSCORE_METRICS_TOKEN as a bearer token.")
    totals, are_old = current_totals(runtime.database)
    if are_old:
        afterwards.add_task(count_again, runtime.database)
    with runtime.database.read() as session:
        return Response(render_metrics(session, totals), media_type=_PROMETHEUS_TEXT)
