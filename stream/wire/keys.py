"""CURVE keys: a folder with the pipeline's key and one file for each peer that may connect."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import zmq
from pydantic import BaseModel, Field, ValidationError

from keepsight.engine import KeepsightError

_PIPELINE_FILE = "pipeline.key"
_PEERS_FOLDER = "peers"
_PEER_NAME = re.compile(r"\w[\w.-]{0,99}")
_LONGEST_FILE = 4096

_Z85 = Annotated[str, Field(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]


class Key(BaseModel, frozen=True, defer_build=True):
    """One party's key pair, and the public key of the pipeline that it belongs to, all in Z85."""

    version: Literal[1] = 1
    public: _Z85
    secret: _Z85 = Field(repr=False)
    pipeline: _Z85

    @classmethod
    def generate(cls, pipeline: str | None = None) -> "Key":
        public, secret = (key.decode() for key in zmq.curve_keypair())
        return cls(public=public, secret=secret, pipeline=pipeline or public)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Key":
        try:
            with open(path, "rb") as file:
                return cls.model_validate_json(file.read(_LONGEST_FILE))
        except OSError as error:
            raise KeepsightError(f"Cannot read the key {path}: {error.strerror}; `keepsight keys` makes keys") from None
        except ValidationError:
            raise KeepsightError(f"{path} is not a key file; make one with `keepsight keys`") from None

    def save(self, path: Path) -> None:
        """Write a new file that only its owner can read."""
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        path.write_text(self.model_dump_json(indent=2) + "\n")


class KeyFolder:
    """A peer is let in for as long as its file lies in `peers/`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def own_key(self) -> Key:
        return Key.load(self._folder / _PIPELINE_FILE)

    def add_peer(self, name: str) -> Path:
        """Return the path of a peer's key, making it and the pipeline's if they are missing."""
        if not _PEER_NAME.fullmatch(name):
            raise KeepsightError(f"{name!r} cannot name a key file; use letters, digits, dots and hyphens")
        path = self._folder / _PEERS_FOLDER / f"{name}.key"
        try:
            if not (self._folder / _PIPELINE_FILE).exists():
                Key.generate().save(self._folder / _PIPELINE_FILE)
            if not path.exists():
                Key.generate(self.own_key().public).save(path)
        except OSError as error:
            raise KeepsightError(f"Cannot write keys in {self._folder}: {error.strerror}; choose another") from None
        return path

    def lists(self, public: str) -> bool:
        """Tell whether a public key is a peer's. The folder is read each time, so that changes need no restart."""
        for path in (self._folder / _PEERS_FOLDER).glob("*.key"):
            with suppress(KeepsightError):
                if Key.load(path).public == public:
                    return True
        return False
