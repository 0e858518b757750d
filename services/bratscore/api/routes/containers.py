from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from bratscore.api.bodies import arrival_of
from bratscore.api.dependencies import PHASE, CurrentCaller, CurrentRuntime, Db, PhaseInPath
from bratscore.api.paging import Paged
from bratscore.api.responses import download, downloads
from bratscore.api.routes.submissions import IdempotencyKey, accepted
from bratscore.api.uploads import tus
from bratscore.contract.containers import FinalsRequest, FinalsView, NewImage, RulesView, RunView
from bratscore.contract.submissions import SubmissionView
from bratscore.domain.containers import finals, views
from bratscore.domain.containers.submit import submit_reference
from bratscore.domain.submissions.views import submission_view

router = APIRouter(tags=["Containers"])
router.include_router(tus.router)


@router.get(f"{PHASE}/containers")
def get_container_rules(db: Db, caller: CurrentCaller, name: PhaseInPath) -> RulesView:
    with db.read() as session:
        return views.container_rules(session, caller, name)


@router.post(f"{PHASE}/images", status_code=202)
def submit_image(
    request: Request,
    response: Response,
    runtime: CurrentRuntime,
    caller: CurrentCaller,
    name: PhaseInPath,
    image: NewImage,
    idempotency_key: IdempotencyKey = None,
) -> SubmissionView:
    """Submits an image in one of the phase's registries. Then poll the `Location`."""
    key = idempotency_key or None
    with runtime.database.write() as session:
        submission = submit_reference(
            session, runtime.settings, caller, name, image, key, arrival_of(request)
        )
        return accepted(response, submission_view(session, caller, submission.id))


@router.get("/submissions/{submission_id}/runs")
def list_runs(db: Db, caller: CurrentCaller, submission_id: str) -> list[RunView]:
    """A team gets its rehearsals. Runs on the hidden cases are for organizers only."""
    with db.read() as session:
        return views.list_runs(session, caller, submission_id)


@router.get("/runs/{run_id}/log", **downloads("text/plain"))
def get_run_log(runtime: CurrentRuntime, caller: CurrentCaller, run_id: str) -> Response:
    """The last MiB of standard output and standard error."""
    return PlainTextResponse(views.read_log(runtime, caller, run_id))


@router.get("/runs/{run_id}/output.zip", **downloads("application/octet-stream"))
def download_run_output(runtime: CurrentRuntime, caller: CurrentCaller, run_id: str) -> Response:
    run, chunks = views.read_output(runtime, caller, run_id)
    return download(chunks, f"{run.submission_id}-{run.variant}.zip")


@router.get(f"{PHASE}/final-runs")
def get_final_runs(db: Db, caller: CurrentCaller, name: PhaseInPath, pager: Paged) -> FinalsView:
    """Organizers only. `limit` and `offset` narrow the entries, and `ready` speaks of all."""
    with db.read() as session:
        view = finals.describe_finals(session, caller, name, pager.page)
    return view.model_copy(update={"entries": pager.shown(view.entries)})


@router.post(f"{PHASE}/final-runs", status_code=202)
def start_final_runs(
    db: Db,
    caller: CurrentCaller,
    name: PhaseInPath,
    pager: Paged,
    request: FinalsRequest | None = None,
) -> FinalsView:
    """Organizers only: runs each final entry that has not been run on the hidden cases.

    The answer is that of `GET`.
    """
    with db.write() as session:
        finals.start_finals(session, caller, name, request or FinalsRequest())
    return get_final_runs(db, caller, name, pager)
