import hashlib
import tempfile
from typing import Annotated

from fastapi import APIRouter, Body, Path, Request, Response
from starlette.concurrency import run_in_threadpool

from bratscore.api.bodies import OCTET_STREAM_BODY, stream_body
from bratscore.api.dependencies import PHASE, Db, Named, Run, Who
from bratscore.api.responses import download, downloads
from bratscore.challenges import enrolment, files, versions, views
from bratscore.challenges.apply import apply_challenge, stored_sizes
from bratscore.challenges.definition import SLUG_PATTERN
from bratscore.challenges.schemas import (
    SHA256_PATTERN,
    Application,
    Applied,
    AppliedPhase,
    ChallengeView,
    Decision,
    EnrolmentView,
    Revision,
    Sha256,
    StoredFile,
    VersionView,
)
from bratscore.problems import Unprocessable
from scoring_core.records import Explanation, Manifest

router = APIRouter()
_READING, _ORGANIZING = "Challenges", "Organizing"
_BINARY = downloads("application/octet-stream")

NewSlug = Annotated[str, Path(pattern=SLUG_PATTERN)]
Hash = Annotated[str, Path(pattern=SHA256_PATTERN)]


@router.get("/challenges", tags=[_READING])
def list_challenges(db: Db, caller: Who) -> list[ChallengeView]:
    with db.read() as session:
        return views.list_challenges(session, caller)


@router.get("/challenges/{challenge}", tags=[_READING])
def get_challenge(db: Db, caller: Who, challenge: str) -> ChallengeView:
    with db.read() as session:
        return views.describe_challenge(session, caller, challenge)


@router.post("/challenges/{challenge}/enrolment", tags=[_READING])
def enrol(db: Db, caller: Who, challenge: str) -> EnrolmentView:
    """Enrols your team, or asks for an organizer's approval."""
    with db.write() as session:
        return enrolment.enrol(session, caller, challenge)


@router.get(f"{PHASE}/scheme", tags=[_READING])
def explain_scheme(runtime: Run, caller: Who, name: Named) -> Explanation:
    return views.explain_scheme(runtime, caller, name)


@router.get(f"{PHASE}/manifest", tags=[_READING])
def get_manifest(runtime: Run, caller: Who, name: Named) -> Manifest:
    """Case ids, grids and labels, for `bratscore check --manifest`. A test phase has none."""
    return views.phase_manifest(runtime, caller, name)


@router.get(f"{PHASE}/inputs", tags=[_READING])
def list_inputs(db: Db, caller: Who, name: Named) -> list[StoredFile]:
    """For enrolled teams, while the phase is open."""
    with db.read() as session:
        return files.list_inputs(session, caller, name)


@router.get(f"{PHASE}/inputs/{{sha256}}", tags=[_READING], **_BINARY)
def download_input(runtime: Run, caller: Who, name: Named, sha256: Hash) -> Response:
    file, chunks = files.read_input(runtime, caller, name, sha256)
    return download(chunks, file.name, file.size_bytes)


@router.post("/challenges", tags=[_ORGANIZING])
def apply(runtime: Run, caller: Who, application: Application) -> Applied:
    """Creates or updates a challenge whose files are uploaded, as `bratscore admin apply` does."""
    return apply_challenge(runtime, caller, application)


@router.post("/challenges/{challenge}/absent-files", tags=[_ORGANIZING])
def absent_files(
    runtime: Run, caller: Who, challenge: NewSlug, hashes: Annotated[list[Sha256], Body()]
) -> list[str]:
    """Those of the hashes whose files are still to be uploaded."""
    caller.require_organizer(challenge)
    sizes = stored_sizes(runtime.store, challenge, hashes)
    return [sha256 for sha256, size in sizes.items() if size is None]


@router.put(
    "/challenges/{challenge}/files/{sha256}",
    tags=[_ORGANIZING],
    status_code=204,
    openapi_extra=OCTET_STREAM_BODY,
)
async def upload_file(
    request: Request, runtime: Run, caller: Who, challenge: NewSlug, sha256: Hash
) -> None:
    caller.require_organizer(challenge)
    digest = hashlib.sha256()
    with tempfile.TemporaryFile(dir=runtime.settings.scratch) as spool:
        async for chunk in stream_body(request, runtime.settings.max_upload_bytes):
            digest.update(chunk)
            spool.write(chunk)
        if digest.hexdigest() != sha256:
            raise Unprocessable("wrong-hash", "The content does not have that SHA-256.")
        spool.seek(0)
        await run_in_threadpool(runtime.store.put, files.file_key(challenge, sha256), spool)


@router.get("/challenges/{challenge}/enrolments", tags=[_ORGANIZING])
def list_enrolments(db: Db, caller: Who, challenge: str) -> list[EnrolmentView]:
    with db.read() as session:
        return enrolment.list_enrolments(session, caller, challenge)


@router.put("/challenges/{challenge}/enrolments", tags=[_ORGANIZING])
def decide_enrolment(db: Db, caller: Who, challenge: str, decision: Decision) -> EnrolmentView:
    """Approves, rejects or disqualifies a team."""
    with db.write() as session:
        return enrolment.decide(session, caller, challenge, decision)


@router.get(f"{PHASE}/references", tags=[_ORGANIZING])
def list_references(db: Db, caller: Who, name: Named) -> list[StoredFile]:
    with db.read() as session:
        return files.list_references(session, caller, name)


@router.get(f"{PHASE}/references/{{sha256}}", tags=[_ORGANIZING], **_BINARY)
def download_reference(runtime: Run, caller: Who, name: Named, sha256: Hash) -> Response:
    """Recorded in the audit log."""
    file, chunks = files.read_reference(runtime, caller, name, sha256)
    return download(chunks, file.name, file.size_bytes)


@router.get(f"{PHASE}/versions", tags=[_ORGANIZING])
def list_versions(db: Db, caller: Who, name: Named) -> list[VersionView]:
    with db.read() as session:
        return versions.list_versions(session, caller, name)


@router.post(f"{PHASE}/versions", tags=[_ORGANIZING], status_code=201)
def rescore(db: Db, caller: Who, name: Named, revision: Revision) -> AppliedPhase:
    """Rescores every submission under a new version, which may exclude cases."""
    with db.write() as session:
        return versions.revise(session, caller, name, revision)
