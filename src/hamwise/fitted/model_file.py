"""A model saved without its lessons, as one small file that anyone may have written.

The file is a line that names its format and the version of its model, and then one zstd frame
that holds arrays as a snapshot does. Nothing in it is ever run.
"""

import io
import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np
import zstandard
from numpy.typing import NDArray

from hamwise.errors import HamwiseError, StoreError
from hamwise.evidence import SLOTS
from hamwise.fitted import arrays
from hamwise.fitted.arrays import Arrays
from hamwise.fitted.categories import FittedCategories
from hamwise.fitted.fitting import Fitted
from hamwise.mail import Reading, read
from hamwise.model import VERSION, Model
from hamwise.model.personal import PersonalScorer
from hamwise.model.scoring import Scorer
from hamwise.model.tables import SparseTable
from hamwise.store.ledger.categories import checked_category
from hamwise.store.ledger.correspondents import digest_of, gist_of
from hamwise.verdict import Cutoffs

FORMAT = 1
_NAME = b"hamwise model file"
_FIRST_LINE = re.compile(_NAME + rb", format (\d{1,9}), model (\d{1,9})\n")
_MOST_BYTES = 500_000_000
"""Unpacked. A million lessons take a quarter of it."""
_LEVEL = 9
_SHARED, _OWN = "shared/", "own/"
_MISFITS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What comes of arrays that do not fit together."""


class Particulars(NamedTuple):
    """What goes into a verdict besides the models."""

    is_a_users: bool
    starter: bool
    ham_below: float
    spam_from: float
    correspondents: list[str]
    reported: list[str]
    """The gists of spam from correspondents."""
    never_spam: list[str]
    """Digests, as the correspondents are."""


def write(file: BinaryIO, shared: Fitted, own: Fitted | None, particulars: Particulars) -> None:
    found = {"particulars": np.frombuffer(json.dumps(particulars._asdict()).encode(), np.uint8)}
    for prefix, fitted in (_SHARED, shared), (_OWN, own):
        if fitted:
            found |= {prefix + name: one for name, one in _packed(fitted.model.arrays()).items()}
    if whose := own if particulars.is_a_users else shared:
        found |= whose.categories.arrays()
    arrays.write(whole := io.BytesIO(), found)
    file.write(_NAME + b", format %d, model %d\n" % (FORMAT, VERSION))
    file.write(zstandard.ZstdCompressor(_LEVEL, write_checksum=True).compress(whole.getbuffer()))


def may_replace(path: Path) -> bool:
    """Whether it is a model file or an empty one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_NAME)) in (_NAME, b"")


class SavedModel:
    """Answers for every user as the store answered for the one whose model was saved."""

    def __init__(self, path: Path, found: Arrays) -> None:
        self._path, self._in_use = path, threading.RLock()
        if not all(np.isfinite(one).all() for one in found.values() if one.dtype.kind == "f"):
            raise ValueError
        self.particulars = facts = Particulars(**json.loads(found["particulars"].tobytes()))
        self.cutoffs = Cutoffs(float(facts.ham_below), float(facts.spam_from))
        self._correspondents, self._reported = set(facts.correspondents), set(facts.reported)
        self.never_spam = tuple(facts.never_spam)
        self._shared = Model(_unpacked(found, _SHARED))
        self._own = Model(_unpacked(found, _OWN)) if f"{_OWN}lessons" in found else None
        self._categories = FittedCategories.from_arrays(found)

    @classmethod
    def load(cls, path: Path) -> Self:
        packed = _frame_of(path)
        try:
            if not 0 < zstandard.frame_content_size(packed) <= _MOST_BYTES:
                raise ValueError
            whole = zstandard.ZstdDecompressor().decompress(packed, allow_extra_data=False)
            saved = cls(path, arrays.parse(bytearray(whole)) or {})
            saved._try_out()
        except (zstandard.ZstdError, *_MISFITS) as error:
            raise _damaged(path) from error
        return saved

    def _try_out(self) -> None:
        with self.current("", True) as (scorer, categories):
            batch = scorer.batch([read("a text"), read(b"From: a@example.org\n\nsome mail")])
            scorer.scores(batch)
            for chances in categories.chances(batch.clues):
                # They go into headers.
                if any(checked_category(name, "ham") != name for name in chances.by_name):
                    raise ValueError

    @property
    def lessons(self) -> tuple[int, int]:
        """How many hams and spams it was fitted to."""
        model = self._own or self._shared
        return model.hams, model.spams

    @contextmanager
    def current(
        self, user: str, with_starter: bool
    ) -> Iterator[tuple[Scorer | PersonalScorer, FittedCategories]]:
        try:
            with self._in_use:
                scorer = Scorer(self._shared, with_starter=with_starter)
                is_a_users = self.particulars.is_a_users
                yield PersonalScorer(scorer, self._own) if is_a_users else scorer, self._categories
        except _MISFITS as error:
            if isinstance(error, HamwiseError):
                raise
            raise _damaged(self._path) from error

    def written_to(self, addresses: set[str]) -> set[str]:
        return {address for address in addresses if digest_of(address) in self._correspondents}

    def was_reported(self, reading: Reading) -> bool:
        return gist_of(reading) in self._reported


def _frame_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            line = file.readline(100)
            if not line.startswith(_NAME):
                raise StoreError(
                    f"{path} is not a folder or a model file. Name a store's folder, "
                    "or a file that `hamwise save` wrote."
                )
            if not (first := _FIRST_LINE.fullmatch(line)):
                raise _damaged(path)
            if (versions := (int(first[1]), int(first[2]))) != (FORMAT, VERSION):
                age = "a later" if versions > (FORMAT, VERSION) else "an earlier"
                raise StoreError(
                    f"{path} was saved by {age} release of hamwise, with another kind of model. "
                    "Save it again from its store with this release, or use the one that saved it."
                )
            return file.read(min(path.stat().st_size, _MOST_BYTES))
    except OSError as error:
        raise StoreError(f"{path} cannot be read: {error.strerror}") from error


def _damaged(path: Path) -> StoreError:
    return StoreError(
        f"the model file {path} is damaged or cut short. Copy it again, or save it again from "
        "its store."
    )


def _packed(model: Arrays) -> Arrays:
    """Clues that only one lesson had share their rows, so each distinct row is kept once."""
    rest = dict(model)
    table = SparseTable.of(rest.pop("slots")).arrays() if "slots" in rest else rest
    bits, cells = table.pop("bits"), table.pop("cells")[1:]
    del table["before"]
    distinct, which = np.unique(cells.astype("<f4").view("V16")[:, 0], return_inverse=True)
    return rest | {"bits": bits, "rows": _planes(distinct), "which": _planes(which.astype("<u4"))}


def _unpacked(found: Mapping[str, NDArray[Any]], prefix: str) -> Arrays:
    model = {name.removeprefix(prefix): found[name] for name in found if name.startswith(prefix)}
    rows = model.pop("rows").T.copy().view("<f4")
    if not np.isfinite(rows).all():
        raise ValueError
    in_use = np.unpackbits(model.pop("bits").view(np.uint8), count=SLOTS, bitorder="little")
    model["slots"] = np.zeros((SLOTS, 4), np.float32)
    model["slots"][in_use.view(bool)] = rows.take(model.pop("which").T.copy().view("<u4")[:, 0], 0)
    for name, blank in Model().arrays().items():
        sizes = zip(model[name].shape, blank.shape, strict=True)
        if model[name].dtype != blank.dtype or any(fixed not in (0, size) for size, fixed in sizes):
            raise ValueError
    return model


def _planes(items: NDArray[Any]) -> NDArray[np.uint8]:
    """Each item's first byte, then each one's second, and so on, which compresses far better."""
    return items.view(np.uint8).reshape(-1, items.itemsize).T.copy()
