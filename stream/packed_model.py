"""The compiled model as the pipeline passes it around, without looking inside."""

from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.engine.files.writing import write_atomically

from .records import Message, Record
from .wire.codec import pack, unpack_record

if TYPE_CHECKING:
    from keepsight.engine import Model


class PackedModel(Message):
    digest: str
    objects: dict[str, str]
    """Labels by id."""
    compiled: bytes

    @classmethod
    def of(cls, model: "Model") -> "PackedModel":
        return cls(digest=model._compiled.digest, objects=model._objects, compiled=model._compiled.to_bytes())

    @classmethod
    def load(cls, path: Path) -> "PackedModel":
        return cls.model_validate(unpack_record(path.read_bytes()))

    def describe(self) -> Record:
        """Return its entry in the status."""
        return {"digest": self.digest, "labels": sorted(set(self.objects.values())), "objects": self.objects}

    def save(self, path: Path) -> None:
        write_atomically(path, pack(self))
