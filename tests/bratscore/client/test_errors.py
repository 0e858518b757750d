import httpx

from bratscore.client.errors import ApiError


def test_a_problem_whose_body_a_proxy_replaced_is_told_by_its_status():
    response = httpx.Response(
        502,
        headers={"content-type": "application/problem+json"},
        text="<h1>Bad gateway</h1>",
        request=httpx.Request("GET", "http://localhost/api/v1/me"),
    )
    assert str(ApiError(response)) == "http://localhost/api/v1/me answered 502."
