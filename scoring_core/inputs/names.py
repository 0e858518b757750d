"""Groups files into cases by their names. Where a name leaves doubt, it is refused."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scoring_core.findings import Code, Finding, Severity, has_errors
from scoring_core.inputs.case_ids import (
    CaseIndex,
    Fields,
    names_a_summary,
    other_cohort,
    split_fields,
)
from scoring_core.records import CaseFiles, InputFile, Match

IGNORED = Code(
    "file-ignored",
    Severity.NOTE,
    "A file was ignored",
    "Nothing, unless the file was meant to be scored.",
)
NO_CASE = Code(
    "no-case-recognised",
    Severity.ERROR,
    "No file could be paired with a case",
    "Give one .nii.gz file a case, named after the case. Unpack any archive inside the archive.",
)
UNKNOWN_CASE = Code(
    "case-unknown",
    Severity.ERROR,
    "A file belongs to no case",
    "End the name with the case's id, or remove the file. Check the challenge and the phase too.",
)
AMBIGUOUS = Code(
    "name-ambiguous",
    Severity.ERROR,
    "A name fits more than one case",
    "Name the file with one case's whole id and no other.",
)
OTHER_COHORT = Code(
    "name-other-cohort",
    Severity.WARNING,
    "A file has a case's number, but another sub-challenge's name",
    "Check that these are the predictions for this sub-challenge. They were paired by number.",
)
SUMMARY_NAME = Code(
    "name-of-summary",
    Severity.ERROR,
    "A case's id would be taken for a summary row",
    "Rename the file, or remove it if it is no case.",
)
DUPLICATE = Code(
    "case-duplicate",
    Severity.ERROR,
    "There are two files for one case",
    "Keep one of them. Look in every folder.",
)
INCOMPLETE = Code(
    "case-incomplete",
    Severity.ERROR,
    "A case lacks one of its files",
    "Add the file named, beside the case's others.",
)
WRONG_FORMAT = Code(
    "file-format",
    Severity.ERROR,
    "A case's file is in a format that is not read",
    "Save it as NIfTI, with a name that ends in .nii.gz.",
)


@dataclass(frozen=True)
class Role:
    """One of a case's files, known by what follows the id. The suffix "" is the bare id."""

    name: str
    suffixes: tuple[str, ...]
    required: bool = True


_LABEL_SUFFIXES = ("seg", "segmentation", "label", "labels", "gtv", "mask", "")
REFERENCE_LABELS = Role("labels", (*_LABEL_SUFFIXES, "gt", "truth", "tumor-mask"))
PREDICTED_LABELS = Role("labels", _LABEL_SUFFIXES)
MRI = Role(
    "image",
    ("t1n", "t1c", "t2w", "t2f", "t1", "t1ce", "t1gd", "t2", "flair", "t2-flair", "t1n-voided"),
)

# Words that say only "this is my result", and may follow any role's suffix.
_RESULT_WORDS = {
    *(word + s for word in ("pred", "prediction", "output", "result") for s in ("", "s")),
    *("predicted", "nii", "gz"),
}
# For label maps that may be references or predictions, with no list of cases to go by.
ANY_LABELS = Role(
    "labels",
    tuple(
        f"{first}-{second}".strip("-")
        for suffix in REFERENCE_LABELS.suffixes
        for word in ("", *sorted(_RESULT_WORDS))
        for first, second in ((suffix, word), (word, suffix))
    ),
)
_VAGUE_SUFFIXES = {(), ("mask",)}  # beside a `seg` file, these are the image and the brain mask
_MAX_SUFFIX_FIELDS = 6
_EXTENSION = re.compile(r"\.(?:nii|mha)(?:\.gz){0,2}\Z", re.IGNORECASE)
_FIELD = re.compile(r"[^\W_]+")
_CHANNEL = re.compile(r"(.*\d.*)_000\d")  # nnU-Net's name for an input image
_SMIR_NAME = re.compile(r"vsd\..*\.(ot|mr_\w+)(\.\d+)?", re.IGNORECASE)  # of 2012 to 2016


class _Claim(NamedTuple):
    case: str
    role: str
    file: InputFile


def base_name(file: InputFile) -> str:
    return file.name.rpartition("/")[2]


def volume_stem(file: InputFile) -> str | None:
    """The base name without its extension, or None for a file that is no volume."""
    stem, found = _EXTENSION.subn("", base_name(file))
    return unicodedata.normalize("NFC", stem) if found else None


def name_with_id(case: str, file: InputFile) -> str:
    """A reference's base name, after its case's id if only the folder holds that."""
    name, fields = base_name(file), split_fields(case)
    return name if split_fields(name)[: len(fields)] == fields else f"{case}-{name}"


def ignored(name: str, reason: str) -> Finding:
    return IGNORED.at(name, found=reason, expected="only files to score")


def _suffix_roles(roles: Sequence[Role]) -> dict[Fields, Role]:
    """An MRI suffix belongs to MRI unless a role asks for it."""
    return {split_fields(each): role for role in (MRI, *roles[::-1]) for each in role.suffixes}


def _folders(file: InputFile) -> list[str]:
    return file.name.split("/")[:-1]


def split_case_name(file: InputFile, roles: Sequence[Role]) -> tuple[str, Role | None, Fields]:
    """The id, the role and the suffix in the name of a volume that defines a case."""
    stem, by_suffix = volume_stem(file) or "", _suffix_roles(roles)
    if smir := _SMIR_NAME.fullmatch(stem):
        folders = [name for name in _folders(file) if not _SMIR_NAME.fullmatch(name)]
        suffix: Fields = ("seg",) if smir[1].lower() == "ot" else ("flair",)
        return (folders[-1] if folders else stem), by_suffix.get(suffix), suffix
    for field in list(_FIELD.finditer(stem))[-_MAX_SUFFIX_FIELDS:]:
        suffix = split_fields(stem[field.start() :])
        if suffix in by_suffix:
            case = stem[: field.start()].rstrip("-_. ") or "".join(_folders(file)[-1:]) or stem
            return case, by_suffix[suffix], suffix
    return stem, by_suffix.get(()), ()


def find_images(files: Sequence[InputFile]) -> dict[str, list[InputFile]]:
    """MRI volumes by case. If no name says that it is one, every volume is taken for one."""
    images: dict[str, list[InputFile]] = defaultdict(list)
    others: dict[str, list[InputFile]] = defaultdict(list)
    for file in _in_order(file for file in files if volume_stem(file) is not None):
        case, role, suffix = split_case_name(file, (REFERENCE_LABELS,))
        if not suffix and (channel := _CHANNEL.fullmatch(case)):
            case, role = channel[1], MRI
        (images if role is MRI else others)[case].append(file)
    return dict(images or others)


def find_cases(files: Sequence[InputFile], roles: Sequence[Role] = (REFERENCE_LABELS,)) -> Match:
    """The cases that reference files define, in the order of their file names."""
    findings = [ignored(f.name, "not a volume") for f in files if volume_stem(f) is None]
    volumes = [file for file in _in_order(files) if volume_stem(file) is not None]
    named = [(file, *split_case_name(file, roles)) for file in volumes]
    all_cases = {split_fields(case) for _, case, role, _ in named if role in roles}
    certain = {
        split_fields(case)
        for _, case, role, suffix in named
        if role == roles[0] and suffix not in _VAGUE_SUFFIXES
    }
    spellings: dict[Fields, str] = {}
    claims = []
    for file, case, role, suffix in named:
        beside = role == roles[0] and _stands_beside(case, suffix, certain, all_cases)
        if role is None or role not in roles or beside:
            findings.append(ignored(file.name, "an MRI volume or another image"))
        elif not split_fields(case):
            findings.append(UNKNOWN_CASE.at(file.name, found="no id", expected="letters or digits"))
        elif names_a_summary(case):
            findings.append(SUMMARY_NAME.at(file.name, found=f"the id {case}", expected="another"))
        else:
            claims.append(_Claim(spellings.setdefault(split_fields(case), case), role.name, file))
    return _assemble(claims, roles, findings, spellings.values(), "BraTS-GLI-00001-000")


def _stands_beside(case: str, suffix: Fields, certain: set[Fields], cases: set[Fields]) -> bool:
    """Whether a file with no clear suffix is a further image of a case that has its labels."""
    if suffix not in _VAGUE_SUFFIXES:
        return False
    if (channel := _CHANNEL.fullmatch(case)) and split_fields(channel[1]) in cases:
        return True
    fields = split_fields(case)
    return any(
        fields[:end] in certain and not "".join(fields[end : end + 1]).isdigit()
        for end in range(1, len(fields) + 1)
    )


def _in_order(files: Iterable[InputFile]) -> list[InputFile]:
    return sorted(files, key=lambda file: (base_name(file), file.name))


def match_cases(
    case_ids: Sequence[str], files: Sequence[InputFile], roles: Sequence[Role] = (PREDICTED_LABELS,)
) -> Match:
    """Pair predictions with cases, in the order of `case_ids`."""
    index, by_suffix = CaseIndex(case_ids), _suffix_roles(roles)
    example = case_ids[0] if case_ids else "ID"
    paired = [
        _pair(file, index, by_suffix, example)
        for file in _in_order(files)
        if volume_stem(file) is not None
    ]
    claims = [each for each in paired if isinstance(each, _Claim)]
    findings = [each for each in paired if isinstance(each, Finding)]
    findings += [
        OTHER_COHORT.at(file.name, found=f"the cohort {cohort.upper()}", expected=case)
        for case, _, file in claims
        if (cohort := other_cohort(split_fields(base_name(file)), case))
    ]
    sent = {claim.case for claim in claims}
    findings += [_other_file(f, index, sent) for f in _in_order(files) if volume_stem(f) is None]
    return _assemble(claims, roles, findings, case_ids, example)


def _readings(fields: Fields, by_suffix: dict[Fields, Role]) -> Iterator[tuple[Fields, Role]]:
    """Each way to cut a known suffix off the name, the shortest first."""
    for length in range(min(len(fields), _MAX_SUFFIX_FIELDS) + 1):
        head, suffix = fields[: len(fields) - length], fields[len(fields) - length :]
        plain = tuple(field for field in suffix if field not in _RESULT_WORDS)
        if role := by_suffix.get(suffix) or by_suffix.get(plain):
            yield head, role


def _pair(
    file: InputFile, index: CaseIndex, by_suffix: dict[Fields, Role], example: str
) -> _Claim | Finding:
    stem = volume_stem(file) or ""
    fields, folder = split_fields(stem), split_fields("".join(_folders(file)[-1:]))
    for head, role in _readings(fields, by_suffix):
        if not (cases := index.ending(head or folder)):
            continue
        if role is MRI:
            return ignored(file.name, "an MRI volume")
        cases = [stem] if stem in cases else cases
        if not "".join(folder).isdigit() and cases[0] not in index.exactly(folder):
            cases = [*cases, *index.exactly(folder)]
        if len(cases) > 1:
            found = "a name that fits " + " and ".join(cases[:3])
            return AMBIGUOUS.at(file.name, found=found, expected="one case")
        return _Claim(cases[0], role.name, file)
    if (channel := _CHANNEL.fullmatch(stem)) and index.exactly(split_fields(channel[1])):
        return ignored(file.name, "an MRI volume")
    found = "no id of a case at the end of the name"
    if near := index.within(fields):
        found, example = f"a name that resembles {near[0]} but is not its id", near[0]
    roles = [role for role in by_suffix.values() if role is not MRI]
    expected = f"a name such as {_example_name(example, roles[-1])}"
    return UNKNOWN_CASE.at(file.name, found=found, expected=expected)


def _other_file(file: InputFile, index: CaseIndex, sent: set[str]) -> Finding:
    """A case sent only as `.nrrd` or `.npz` is a mistake, and must not pass as merely missing."""
    stem, dot, extension = base_name(file).removesuffix(".gz").rpartition(".")
    cases = index.within(split_fields(stem if dot else extension))
    unsent = [case for case in cases if case not in sent and not (case.isdigit() and len(case) < 4)]
    if not unsent or extension.lower() in {"json", "txt", "log", "md", "csv", "png", "jpg"}:
        return ignored(file.name, "not a volume")
    found = f"no NIfTI file for {unsent[0]}, only this one"
    return WRONG_FORMAT.at(file.name, found=found, expected=".nii.gz, .nii or .mha")


def _example_name(case: str, role: Role) -> str:
    return f"{case}.nii.gz" if "" in role.suffixes else f"{case}-{role.suffixes[0]}.nii.gz"


def _assemble(
    claims: Sequence[_Claim],
    roles: Sequence[Role],
    findings: list[Finding],
    order: Iterable[str],
    example: str,
) -> Match:
    """The cases that have each required file exactly once."""
    by_case: dict[str, list[_Claim]] = defaultdict(list)
    for claim in claims:
        by_case[claim.case].append(claim)
    cases = []
    for case in filter(by_case.__contains__, order):
        files, problems = _one_of_each(by_case[case], roles)
        findings += problems
        if not has_errors(problems):
            cases.append(CaseFiles(case, files))
    if not claims:
        expected = f"names such as {_example_name(example, roles[0])}"
        findings.insert(0, NO_CASE.at("all files", found="no file of a case", expected=expected))
    return Match(tuple(cases), tuple(findings))


def _one_of_each(
    claims: Sequence[_Claim], roles: Sequence[Role]
) -> tuple[dict[str, InputFile], list[Finding]]:
    files: dict[str, InputFile] = {}
    problems = []
    for case, role_name, file in claims:
        if role_name in files:
            found = f"also {files[role_name].name}"
            problems.append(DUPLICATE.at(file.name, found=found, expected=f"one file for {case}"))
        files.setdefault(role_name, file)
    case, _, first = claims[0]
    problems += [
        INCOMPLETE.at(first.name, found=f"no {role.name} file", expected=_example_name(case, role))
        for role in roles
        if role.required and role.name not in files
    ]
    return files, problems
