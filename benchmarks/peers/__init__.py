"""Other spam filters, each with an empty store in a temporary folder and no use of the network.

With their stock settings rspamd and spamd call outside hosts. Start them only through `fresh`.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from benchmarks.peers.peer import Peer

SomePeer = TypeVar("SomePeer", bound=Peer)


@contextmanager
def fresh(kind: type[SomePeer]) -> Iterator[SomePeer]:
    with tempfile.TemporaryDirectory(prefix="peer-") as home, ExitStack() as cleanup:
        peer = kind(Path(home), cleanup)
        yield peer
        for reason, count in peer.notes.most_common():
            print(f"{kind.__name__}: {count} x {reason}", file=sys.stderr)
