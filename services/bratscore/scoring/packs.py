"""A batch's files in one object, so that no batch downloads the whole submission."""

import io
import shutil
import zipfile
from collections.abc import Sequence
from typing import IO, BinaryIO, cast

from pydantic import BaseModel

from bratscore.scoring.outcomes import OutcomeKeys
from scoring_core.records import CaseFiles, InputFile


class PackedCase(BaseModel):
    id: str
    keys: OutcomeKeys
    names: dict[str, str]  # the files' own, by role


class Batch(BaseModel):
    pack: str
    cases: list[PackedCase]


def write_pack(target: IO[bytes], cases: Sequence[CaseFiles]) -> None:
    with zipfile.ZipFile(target, "w", compresslevel=1) as pack:
        for index, case in enumerate(cases):
            for role, file in case.files.items():
                gzipped = file.name.lower().endswith(".gz")
                pack.compression = zipfile.ZIP_STORED if gzipped else zipfile.ZIP_DEFLATED
                with file.open() as source, pack.open(f"{index}/{role}", "w") as member:
                    shutil.copyfileobj(source, member)


def read_pack(content: bytes, batch: Batch) -> list[CaseFiles]:
    pack = zipfile.ZipFile(io.BytesIO(content))

    def file(member: str, name: str) -> InputFile:
        size_bytes = pack.getinfo(member).file_size
        return InputFile(name, size_bytes, lambda: cast(BinaryIO, pack.open(member)))

    return [
        CaseFiles(
            case.id, {role: file(f"{index}/{role}", name) for role, name in case.names.items()}
        )
        for index, case in enumerate(batch.cases)
    ]
