"""Every kind of job, and the function that does it."""

from collections.abc import Callable

from bratscore.domain.jobs.attempt import Attempt
from bratscore.worker.analysis import make_analysis
from bratscore.worker.announcements import queue_letters
from bratscore.worker.batch import score_batch
from bratscore.worker.discard import discard
from bratscore.worker.finals import queue_finals
from bratscore.worker.finish import finish
from bratscore.worker.letters import send_letter
from bratscore.worker.mail import mail_team
from bratscore.worker.plan import plan
from bratscore.worker.prune import prune
from bratscore.worker.rescore import rescore_chunk
from bratscore.worker.run_container import run_entry
from bratscore.worker.standings import build_board, make_preview

# A handler ends by entering `attempt.complete()`. Its kind is stored in the jobs that are waiting,
# so it must keep its name from one release to the next.
HANDLERS: dict[str, Callable[[Attempt], None]] = {
    "plan": plan,
    "batch": score_batch,
    "finish": finish,
    "discard": discard,
    "rescore": rescore_chunk,
    "prune": prune,
    "mail": mail_team,
    "announce": queue_letters,
    "letter": send_letter,
    "run": run_entry,
    "finals": queue_finals,
    "board": build_board,
    "ranking": make_preview,
    "analysis": make_analysis,
}
