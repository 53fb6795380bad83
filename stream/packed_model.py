"""The compiled model as the pipeline passes it around, without looking inside."""

from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.engine.files.archive import write_atomically

from .wire.codec import Message, pack, unpack_record

if TYPE_CHECKING:
    from keepsight.engine.compiled import Compiled


class PackedModel(Message):
    digest: str
    labels: list[str]
    compiled: bytes

    @classmethod
    def of(cls, compiled: "Compiled") -> "PackedModel":
        return cls(digest=compiled.digest, labels=list(compiled.labels), compiled=compiled.to_bytes())

    @classmethod
    def load(cls, path: Path) -> "PackedModel":
        return cls.model_validate(unpack_record(path.read_bytes()))

    def save(self, path: Path) -> None:
        write_atomically(path, pack(self))
