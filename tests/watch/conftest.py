import pytest

from dovecot import Dovecot
from watched import trained_to_move

_FOLDERS = r"""
namespace inbox {
  mailbox "Courrier à jeter" {
    special_use = \Junk
  }
  mailbox "All Mail" {
    special_use = \All
  }
  mailbox Posted {
    special_use = \Sent
  }
}
"""


@pytest.fixture(scope="module")
def server(needs):
    with Dovecot(needs("dovecot"), _FOLDERS) as running:
        yield running


@pytest.fixture
def trained(store, tmp_path_factory):
    return trained_to_move(store, tmp_path_factory)
