"""What a store's URL is shown as, and which folder it gets. None of this needs a server."""

from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamwise.errors import InputError
from hamwise.store.location import locate

URL = "postgresql://mail@db.example/hamwise"


@given(st.text(":/@?&=%#[] aé", max_size=6), st.booleans())
def test_a_password_is_never_shown_even_when_badly_escaped(middle, escaped):
    password = f"SECRET{quote(middle, safe='') if escaped else middle}SECRET"
    try:
        shown = locate(f"postgresql://mail:{password}@db.example/hamwise")
    except InputError as error:
        assert not escaped
        assert "SECRET" not in str(error)
    else:
        assert shown == locate(URL)


@pytest.mark.parametrize(
    "store",
    [
        "host=db.example password=SECRET",
        "postgresql+psycopg://mail:SECRET@db.example/hamwise",
        "mysql://mail:SECRET@db.example/hamwise",
        '"postgresql://mail:SECRET@db.example/hamwise"',
        f"{URL}?password=a&SECRET",
        Path("postgresql://mail:SECRET@db.example/hamwise"),
    ],
)
def test_what_was_meant_as_a_database_never_becomes_a_folder(store):
    with pytest.raises(InputError, match="postgresql://user@host") as refusal:
        locate(store)
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("store", ["user=ann", "postgresql", "C://mail", "mail/host=a"])
def test_other_names_are_folders(store):
    assert locate(store) == (str(Path(store).absolute()),) * 2


def test_the_folder_follows_the_database_and_not_the_way_to_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HAMWISE_REPLICAS", str(tmp_path))
    _, folder = locate(URL)
    assert Path(folder).parent == tmp_path
    secured = "postgres://mail@db.example/hamwise?sslpassword=SECRET&sslmode=require"
    assert locate(secured) == (f"{URL}?sslmode=require", folder)
    assert folder not in {locate(f"{URL}{more}")[1] for more in ("2", "?port=5433")}
    by_default = locate("postgresql://")
    monkeypatch.setenv("PGDATABASE", "another")
    assert locate("postgresql://") != by_default
    assert locate(URL)[1] == folder
