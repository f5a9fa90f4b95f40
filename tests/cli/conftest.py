import pytest

import made_up
from hamwise import Filter


@pytest.fixture
def trained(store):
    """The default store, open, with 60 lessons of each kind."""
    with Filter(store) as spam_filter:
        spam_filter.learn_many(made_up.lessons(60))
        yield spam_filter
