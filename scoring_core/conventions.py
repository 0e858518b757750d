"""What the label numbers have meant over the years, and where one year's map onto another's."""

from collections.abc import Mapping
from enum import Flag, StrEnum, auto


class Convention(StrEnum):
    BRATS_2013 = "2013"  # 2013 to 2016
    BRATS_2017 = "2017"  # 2017 to 2022
    CURRENT = "current"  # since 2023, the pediatric data of 2023 included
    PEDIATRIC = "pediatric"  # since 2024


class Tissue(Flag):
    ENHANCING = auto()
    NON_ENHANCING = auto()
    NECROSIS = auto()
    CYST = auto()
    OEDEMA = auto()
    CAVITY = auto()


_REST_OF_CORE = Tissue.NON_ENHANCING | Tissue.NECROSIS | Tissue.CYST
MEANINGS: Mapping[Convention, Mapping[int, Tissue]] = {
    Convention.BRATS_2013: {
        1: Tissue.NECROSIS | Tissue.CYST,
        2: Tissue.OEDEMA,
        3: Tissue.NON_ENHANCING,
        4: Tissue.ENHANCING,
    },
    Convention.BRATS_2017: {1: _REST_OF_CORE, 2: Tissue.OEDEMA, 4: Tissue.ENHANCING},
    Convention.CURRENT: {1: _REST_OF_CORE, 2: Tissue.OEDEMA, 3: Tissue.ENHANCING, 4: Tissue.CAVITY},
    Convention.PEDIATRIC: {
        1: Tissue.ENHANCING,
        2: Tissue.NON_ENHANCING | Tissue.NECROSIS,
        3: Tissue.CYST,
        4: Tissue.OEDEMA,
    },
}


def label_map(source: Convention, target: Convention) -> dict[int, int]:
    """Each source label's number in the target, 0 included.

    A label is left out if the target has no single label for all that it covers.
    """
    return {0: 0} | {
        old: new
        for old, tissues in MEANINGS[source].items()
        for new, covered in MEANINGS[target].items()
        if tissues in covered
    }
