import pytest

from scoring_core.findings import Refused
from scoring_core.inputs.documents import Document, read_yaml, validate
from scoring_core.inputs.yaml_text import load_trusted_text
from tests.support.needs import ROOT


class Phase(Document):
    slug: str
    per_day: int = 3
    sealed: bool = False


def load(tmp_path, content):
    (tmp_path / "p.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return validate(Phase, read_yaml(tmp_path / "p.yaml"), "p.yaml")


@pytest.mark.parametrize(
    "content",
    [
        "slug: no\nper_day: 10\n",
        "\ufeff---\r\nSlug: 'no'\r\nPer-Day: 010 # ten\r\nsealed:\r\n",
        "{slug: no, per day: '10', sealed: No}",
        "slug: no\nper_day: 10\n".encode("utf-16"),
    ],
)
def test_yaml_as_people_type_it(tmp_path, content):
    assert load(tmp_path, content) == Phase(slug="no", per_day=10)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no keys"),
        ("slug: a\nslug: b", "slug twice"),
        ("slug: a\nSLUG: b", "twice"),
        ("slug: a\n\tper_day: 1", "line 2"),
        ("slug: é".encode("cp1252"), "yaml-unreadable"),
        ("slug: !!python/object/apply:os.getcwd []", "yaml-unreadable"),
        ("slug: !!bool maybe", "yaml-unreadable"),
        ("slug: !!timestamp soon", "yaml-unreadable"),
        ("slug: !!map a", "yaml-unreadable"),
        ("slug: !!str [a]", "yaml-unreadable"),
        ("slug: &a [*a]", "holds itself"),
        ("slug: " + "[" * 5000, "20 levels"),
        (LAUGHS, "100,000 values"),
        ("#" * 2**21, "bytes"),
        ("per_day: 1", "no slug"),
        ("slug: a\nperday: 1", "only the keys slug, per_day, sealed"),
        ("slug: a\nper_day: 1:30", "per_day: '1:30'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(Refused) as refusal:
        load(tmp_path, content)
    assert cause in str(refusal.value)
    assert str(tmp_path) not in str(refusal.value)


def test_the_quick_loader_reads_each_bundled_scheme_as_the_careful_one_does():
    paths = list((ROOT / "scoring_core/schemes/bundled").glob("*.yaml"))
    assert paths
    for path in paths:
        assert load_trusted_text(path.read_bytes()) == read_yaml(path), path.name
