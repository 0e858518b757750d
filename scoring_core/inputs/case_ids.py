"""Says which cases a file name stands for.

A name is cut into fields at every character that is neither a letter nor a digit, and an id must
fill whole fields at its end. So `case1` is found in `team_case1`, never in `case10` or `showcase1`.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import takewhile

Fields = tuple[str, ...]

# What the official scorers take for the id: 00132-000, 02489, or 0001-1 in radiotherapy planning.
_BRATS_NUMBER = re.compile(r"(?<!\d)(\d{5}-\d{3}|\d{5}|\d{4}-\d{1,3})(?![^-])")
_COHORT = re.compile(r"brats(?:-?\d*-(gli|men|met|ped|ssa|goat|rt)s?|-?(2021))-?$")
_FINAL_DATE = re.compile(r"-(19|20)\d\d-[01]\d-[0-3]\d$")
_DISTINCTIVE_DIGITS = 4
_FIELD = re.compile(r"[^\W_]+")
_SUMMARY = re.compile(
    r"(overall[ _]|grand[ _])?(means?|averages?|avg|median|std\.?([ _]?dev\.?)?|"
    r"st\.?dev(\.[sp])?|sd|standard[ _](deviation|error)|sem|variance|min(imum)?|max(imum)?|"
    r"count|sum(mary)?|totals?|iqr|overall|all[ _]cases|(1st|3rd|first|third|lower|upper) quartile|"
    r"(quantile|quartile|percentile)[ _]?[\d.]+%?|"
    r"\d\d ?(%|(th)?[ _]?(quantile|percentile)))(?! \d+$)([ :(±].*|_all)?"  # SD 001 is a case
)


def names_a_summary(label: str) -> bool:
    """Whether a row with this label sums up a table, and so is no case."""
    return bool(_SUMMARY.fullmatch(label.casefold()))


def split_fields(name: str) -> Fields:
    """A name's runs of letters and digits, in lower case: `Case_01` gives ("case", "01")."""
    # macOS stores an accent apart from its letter.
    return tuple(_FIELD.findall(unicodedata.normalize("NFC", name).casefold()))


def shared_ending(names: Iterable[Fields]) -> Fields:
    """The fields in which all the names end."""
    columns = zip(*map(reversed, names), strict=False)
    return tuple(same[0] for same in takewhile(lambda each: len(set(each)) == 1, columns))[::-1]


def _final_number(fields: Fields) -> re.Match[str] | None:
    text = "-".join(fields)
    return next((each for each in _BRATS_NUMBER.finditer(text) if each.end() == len(text)), None)


def _trailing_digits(fields: Fields) -> Fields:
    start = len(fields)
    while start and fields[start - 1].isdigit():
        start -= 1
    return fields[start:]


class CaseIndex:
    """Finds ids in names, in a time that does not grow with the number of cases."""

    def __init__(self, case_ids: Iterable[str]) -> None:
        self._whole: dict[Fields, list[str]] = {}
        self._by_number: dict[str, list[str]] = {}
        self._by_digits: dict[Fields, list[str]] = {}
        self._cohorts: set[str] = set()
        for case in dict.fromkeys(case_ids):
            fields = split_fields(case)
            self._whole.setdefault(fields, []).append(case)
            digits = _trailing_digits(fields)
            if digits and len(digits[0]) >= 3:
                self._by_digits.setdefault(digits, []).append(case)
            number = _final_number(fields)
            if number and ("brats" in case.casefold() or not number.start()):
                self._by_number.setdefault(number[0], []).append(case)
                if cohort := _COHORT.search(number.string[: number.start()]):
                    self._cohorts.add(cohort[1] or cohort[2])
        self._short = _short_forms(self._whole)
        known = (*self._whole, *self._short)
        self._lengths = sorted({len(fields) for fields in known if fields}, reverse=True)

    def exactly(self, fields: Fields) -> list[str]:
        """The cases that have this id, or this short form of it."""
        return self._whole.get(fields) or self._short.get(fields, []) if fields else []

    def ending(self, fields: Fields) -> list[str]:
        """The case whose id ends the name, then any other that the name could mean."""
        for length in self._lengths:
            prefix, tail = fields[:-length], fields[-length:]
            if self.exactly(tail) and not _continues_number(prefix, tail):
                return list(dict.fromkeys([*self.exactly(tail), *self.within(prefix)]))
        if (number := _final_number(fields)) and number[0] in self._by_number:
            before = number.string[: number.start()]
            cases = [case for case in self._by_number[number[0]] if self._may_mean(fields, case)]
            others = self.within(split_fields(before)) if cases else []
            return list(dict.fromkeys([*cases, *others]))
        # Other ids may be given by their digits alone, but not with different words:
        # BraTS20_Training_001 is no prediction for BraTS20_Validation_001.
        return self._by_digits.get(fields, [])

    def _may_mean(self, fields: Fields, case: str) -> bool:
        """Another cohort's name is only a prefix, unless the references have that cohort too."""
        return other_cohort(fields, case) not in self._cohorts

    def within(self, fields: Fields) -> list[str]:
        """The cases named anywhere in the fields."""
        windows = (
            fields[start : start + length]
            for length in self._lengths
            for start in range(len(fields) - length + 1)
        )
        named = [case for window in windows for case in self.exactly(window)]
        numbers = _BRATS_NUMBER.findall("-".join(fields))
        return named or [case for number in numbers for case in self._by_number.get(number, ())]


def _short_forms(whole: Mapping[Fields, list[str]]) -> dict[Fields, list[str]]:
    """The ids without a final date, or without the words in which all of them end.

    BraTS-TCGA adds the scan's date to the patient's id. Words such as `_segm` stand in the ids of
    some stored references.
    """
    shared = shared_ending(whole) if len(whole) > 1 else ()
    words = len(list(takewhile(str.isalpha, reversed(shared))))
    short: dict[Fields, list[str]] = {}
    for fields, cases in whole.items():
        rest = fields[: len(fields) - words]
        undated = split_fields(_FINAL_DATE.sub("", "-".join(rest)))
        for form in {rest, undated} - {fields}:
            if any(map(str.isdigit, "".join(form))):
                short.setdefault(form, []).extend(cases)
    return short


def _continues_number(prefix: Fields, tail: Fields) -> bool:
    """Whether a short numeric id is only the end of a longer number, as 1 is of `00132-1`."""
    short = tail[0].isdigit() and len(tail[0]) < _DISTINCTIVE_DIGITS
    return short and bool(prefix) and prefix[-1].isdigit()


def other_cohort(fields: Fields, case: str) -> str | None:
    """The cohort that a file's name gives, if that is not the case's own, and otherwise None.

    For example, BraTS-GLI-00132-000 gives `gli` against the case BraTS-MET-00132-000. Those are two
    patients who share a number.
    """
    text = "-".join(fields)
    numbers = list(_BRATS_NUMBER.finditer(text))
    cohort = _COHORT.search(text[: numbers[-1].start()]) if numbers else None
    if cohort is None or "brats" not in case.casefold():
        return None
    name = cohort[1] or cohort[2]
    return None if name in case.casefold() else name
