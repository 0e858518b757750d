"""What the methods of `Client` return.

The fields are declared once, in the models of `bratscore.contract` that the service answers
with. Fields that a newer service adds are ignored. A score is a float, which may be infinite,
or None where it is undefined.
"""

from bratscore.contract import accounts, challenges, leaderboard, progress, site, submissions
from bratscore.contract.base import ViewCell as Cell
from bratscore.contract.challenge_file import Quota as QuotaRules
from bratscore.contract.challenges import ColumnView as Column
from bratscore.contract.challenges import EnrolmentStatus, StoredFile
from bratscore.contract.challenges import PhaseView as Phase
from bratscore.contract.leaderboard import BoardRow
from bratscore.contract.papers import PaperView as Paper
from bratscore.contract.status import Status
from bratscore.contract.submissions import ImageView as Image
from bratscore.contract.submissions import Progress
from bratscore.contract.submissions import VariantView as Variant

__all__ = [
    "Announcement",
    "Board",
    "BoardRow",
    "Cell",
    "Challenge",
    "Column",
    "Comparison",
    "Dataset",
    "Enrolment",
    "EnrolmentStatus",
    "FrontPage",
    "Image",
    "Page",
    "Paper",
    "Phase",
    "Progress",
    "Quota",
    "QuotaRules",
    "Status",
    "StoredFile",
    "Submission",
    "SubmissionBrief",
    "TeamProgress",
    "User",
    "Variant",
]


class User(accounts.UserView):
    """The owner of the token, with their team and the challenges that they organize."""


class Challenge(challenges.ChallengeView):
    """A challenge with each `Phase`, and how far your team's enrolment has come."""


class Enrolment(challenges.EnrolmentView):
    """A team's standing in a challenge. It may submit once the `status` is "approved"."""


class Quota(submissions.QuotaView):
    """What a team may still submit to a phase. `refusal` is None if an upload would be taken."""


class SubmissionBrief(submissions.SubmissionBrief):
    """A submission in a list, without its findings and scores."""


class Submission(SubmissionBrief, submissions.SubmissionView):
    """A submission in full. Once it is scored, `summary["mean"]` holds the mean of each column."""


class TeamProgress(progress.TeamProgress):
    """The ranked means of each of a team's scored submissions, as far as the phase shows them."""


class Comparison(progress.Comparison):
    """Submission B against submission A, with a row for each ranked column."""


class Board(leaderboard.Board):
    """A phase's leaderboard, with one `BoardRow` for each team, best first."""


class FrontPage(site.FrontPageView):
    """A challenge's description, its timeline and the list of its pages."""


class Page(site.PageView):
    """One of a challenge's pages, as Markdown."""


class Dataset(site.DatasetView):
    """Training or validation data. `refusal` is None if you may download it now."""


class Announcement(site.AnnouncementView):
    """A notice from the organizers, as Markdown."""
