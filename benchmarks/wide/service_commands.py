"""The commands that talk to a service, or that work on its folder, each as a whole process."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.wide.commands import time_command
from benchmarks.wide.site import SIZE, served
from benchmarks.wide.table import Section, Timer, Timing

_CLIENT, _SERVER = "import httpx, typer", "import fastapi, sqlalchemy.orm"
_IN, _PHASE = "--challenge open", "open/validation"

# By who runs it, each row's name, which is the start of its command line, and the rest of the line.
_LINES = {
    "lead": {
        _CLIENT: "",
        "whoami": "",
        "login": "{url}",
        "logout": "",
        "reset-password": "{url} {lead.email}",
        "account profile": "--name Name --affiliation Lab",
        "account export": "--out {out}.json",
        "challenges": "",
        "enrol": "open",
        "terms": "open",
        "pages": _IN,
        "announcements": _IN,
        "datasets": f"{{out}} {_IN}",
        "inputs": f"{{out}} {_IN}",
        "quota": _IN,
        "submit": f"{{cases}}/poor {_IN}",
        "status": _IN,
        "results": "{good} --out {out}.csv",
        "leaderboard": _IN,
        "progress": _IN,
        "diff-submissions": "{fair} {good}",
        "final": "{fair}",
        "delete": "{fair}",
        "team show": _IN,
        "team accept": f"{{applicant.email}} {_IN}",
        "team decline": f"{{applicant.email}} {_IN}",
        "team lead": f"{{mate.email}} {_IN}",
        "team invite": f"other@example.org {_IN}",
        "team remove": f"{{mate.email}} {_IN}",
    },
    "walker": {"paper": "{cases}/paper.pdf --phase walk/test", "cancel": "{queued}"},
    "mate": {"team leave": _IN},
    "applicant": {"team withdraw": _IN},
    "stranger": {
        "sign-up": "{url} other@example.org --name Name --affiliation Lab",
        "accept": "{url}{link}",
        "team create": f"Strangers {_IN}",
        "team join": f"{{lead.team}} {_IN}",
        "account delete": "{stranger.email}",
    },
    "organizer": {
        "admin invite": "other@example.org --organizer",
        "admin invite-all": "open {cases}/people.csv",
        "admin invitations": "",
        "admin withdraw": "{invitation[id]}",
        "admin token": f"other@example.org --team Others {_IN}",
        "admin tokens": "",
        "admin expire-token": "{token}",
        "admin revoke-token": "{token}",
        "admin users": "",
        "admin organizers": "",
        "admin remove-organizer": "{walk_organizer} --challenge walk",
        "admin revoke-access": "{mate.email}",
        "admin teams": "",
        "admin add-team": "Others",
        "admin remove-member": f"{{mate.email}} {_IN}",
        "admin apply": "{file}",
        "admin next-edition": "{file} --out {out}/next.yaml --year 2199",
        "admin challenges": "",
        "admin files": f"{_PHASE} --out {{out}}",
        "admin versions": _PHASE,
        "admin rescore": f"{_PHASE} --reason Timing",
        "admin exclude": f"{_PHASE} BraTS-SYN-00001-000 --reason Timing",
        "admin include": f"{_PHASE} BraTS-SYN-00002-000 --reason Timing",
        "admin enrolments": "open",
        "admin approve": "open {lead.team}",
        "admin reject": "open {lead.team} --reason Timing",
        "admin disqualify": "open {lead.team} --reason Timing",
        "admin grant": f"{_PHASE} {{lead.team}}",
        "admin roster": "open",
        "admin acceptances": "open",
        "admin announce": "open News --text Text",
        "admin announcements": "open",
        "admin downloads": "open",
        "admin baseline": f"{_PHASE} {{cases}}/poor --name Baseline",
        "admin papers": _PHASE,
        "admin leaderboard": _PHASE,
        "admin preview": _PHASE,
        "admin rankings": _PHASE,
        "admin publish": "{ranking} --keep-identical Copies",
        "admin report": "{ranking} --out {out}",
        "admin export": "{ranking} --out {out}",
        "admin archive": "open --out {out}",
        "admin audit": "",
        "admin storage": "open",
        "admin prune": f"{_PHASE} --status scored",
        "admin erase": "open {lead.team} --reason Timing",
        "admin delete-upload": "{fair}",
        "admin submissions": _PHASE,
        "admin submission": "{good}",
        "admin cancel": "{queued}",
        "admin retry": "{failed}",
        "admin failures": "",
        "admin queue": "",
        "admin runs": "{walk[submission_id]}",
        "admin run-output": "{walk[run_id]} --out {out}.zip",
    },
    "operator": {
        _SERVER: "",
        "migrate": "--data {data}",
        "admin queue --data": "{data}",
        "admin backup": "{out}.zip --data {data}",
        "admin restore": "{backup} --data {out}",
    },
}
_PERSONS = {name: person for person, lines in _LINES.items() for name in lines}
_BASELINES = {
    **{name: _SERVER if person == "operator" else "whoami" for name, person in _PERSONS.items()},
    _CLIENT: None,
    _SERVER: None,
    "whoami": _CLIENT,
}


@contextmanager
def _timer_at(scale: int) -> Iterator[Timer]:
    with served(scale) as site:
        service = site.service
        values = site.values | {"url": service.url, "data": service.folder / "data"}

        def timer(name: str) -> Timing:
            person, login = _PERSONS[name], {}
            if person != "operator":
                login = {
                    "BRATSCORE_SERVER": service.url,
                    "BRATSCORE_TOKEN": site.values[person].token,
                }
            timing = time_command(f"{name} {_LINES[person][name]}", values, **login)
            site.snapshot.restore()
            return timing

        yield timer


SECTION = Section(
    f"Commands of the service, with {SIZE}.",
    _BASELINES,
    _timer_at,
    untimed={
        **dict.fromkeys(("serve", "demo"), "It runs until it is stopped. The routes are below."),
        "worker": "It runs until it is stopped. The benchmark `service` times its scoring.",
        "runner": "It runs until it is stopped. `check --image` does the work of one of its jobs.",
        "doctor": "It waits for a worker's answer.",
        "admin analyse": "It waits for a worker, which does the work of `analyse`.",
        "admin run-finals": "It waits for the teams' own programs.",
    },
)
