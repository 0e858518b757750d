"""The last job: turn the outcomes into the CSV and the leaderboard row, or into a refusal."""

from bratscore.challenges.basis import Basis, load_basis
from bratscore.leaderboard.models import LeaderboardRow
from bratscore.schemas import encode_cells
from bratscore.scoring.evaluations import end_evaluation
from bratscore.scoring.models import Evaluation
from bratscore.scoring.outcomes import Plan, load_outcomes
from bratscore.scoring.predictions import about_variant
from bratscore.scoring.results import FULL, store_result
from bratscore.submissions.models import Status
from bratscore.submissions.schemas import Summary
from bratscore.work.attempt import Attempt
from scoring_core import steps
from scoring_core.findings import Finding, Refused, has_errors
from scoring_core.ranking.board import board_means
from scoring_core.records import CaseOutcome, Result


def finish(attempt: Attempt) -> None:
    runtime = attempt.runtime
    with runtime.database.read() as session:
        evaluation = session.get_one(Evaluation, attempt.lease.evaluation_id)
        plan = Plan.model_validate(evaluation.plan)
        outcomes = {variant: load_outcomes(session, evaluation, variant) for variant in plan.cases}
    basis = load_basis(runtime, evaluation.version_id)
    attempt.step("writing the result")
    results, findings = _conclude(basis, plan, outcomes)
    if has_errors(findings):
        with attempt.complete() as session:
            end_evaluation(
                session, session.get_one(Evaluation, evaluation.id), Status.INVALID, findings
            )
        return
    for variant, result in results.items():
        store_result(runtime.store, evaluation.id, variant, result)
    with attempt.complete() as session:
        evaluation = session.get_one(Evaluation, evaluation.id)
        evaluation.results = {variant: _summary(result) for variant, result in results.items()}
        session.add(_board_row(basis, evaluation, results[FULL]))
        end_evaluation(session, evaluation, Status.SCORED, findings)


def _conclude(
    basis: Basis, plan: Plan, outcomes: dict[str, dict[str, CaseOutcome]]
) -> tuple[dict[str, Result], list[Finding]]:
    results: dict[str, Result] = {}
    findings = list(plan.findings)
    for variant, cases in outcomes.items():
        try:
            result = steps.conclude(basis.scheme, basis.manifest.cases, cases, basis.missing)
        except Refused as refusal:
            findings += about_variant(variant, refusal.findings)
        else:
            results[variant] = result
            findings += about_variant(variant, result.findings)
    return results, findings


def _summary(result: Result) -> dict[str, object]:
    return Summary(
        summary={row: encode_cells(cells) for row, cells in result.summary.items()},
        cases_scored=result.cases_scored,
        cases_missing=len(result.missing_cases),
        missing_cases=list(result.missing_cases),
        missing_policy=result.policy,
    ).model_dump(mode="json")


def _board_row(basis: Basis, evaluation: Evaluation, result: Result) -> LeaderboardRow:
    means = board_means(result, basis.scheme.columns)
    return LeaderboardRow(
        evaluation_id=evaluation.id,
        version_id=evaluation.version_id,
        submission_id=evaluation.submission_id,
        means=encode_cells({name: means[name] for name in basis.ranked}),
        cases_scored=result.cases_scored,
        cases_missing=len(result.missing_cases),
        missing_policy=result.policy,
    )
