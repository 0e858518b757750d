"""The pages that name challenges name only those that concern their reader."""

from tests.support.pages import Visitor


def test_a_teams_page_links_to_the_challenges_that_enrolled_it(site, cases):
    enrolled, other = (site.challenge(cases.references, enrolment="approval") for _ in range(2))
    for_all, team = site.challenge(cases.references), site.team()
    team.ok("POST", f"/challenges/{enrolled}/enrolment")

    page = Visitor(site.url, team.token).get("/team").text

    assert f'<a href="/challenges/{enrolled}/team">{enrolled.title()}</a>' in page
    assert f"/{other}/" not in page and f"/{for_all}/" not in page


def test_an_organizer_chooses_among_their_own_challenges(site, cases):
    own, other = (site.challenge(cases.references) for _ in range(2))
    visitor = Visitor(site.url, site.user(organizer_of=own).token)

    for address in ("/organize/people", "/organize/audit"):
        page = visitor.get(address).text
        assert f'<option value="{own}"' in page and f'"{other}"' not in page
