"""A model saved as one file."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import zstandard
from xxhash import xxh3_64

import made_up
from daemon import Daemon
from hamwise import Filter, InputError, Lesson, StoreError
from hamwise.fitted import arrays
from hamwise.store.ledger.correspondents import digest_of
from hamwise.store.ledger.records import Correspondent

PROBES = [
    *(message for message, _ in made_up.lessons(8) + made_up.lessons(8, start=700)),
    made_up.mail_on("Travel", 99),
    made_up.text("spam", 5),
    {"name": "Ann", "message": "lunch"},
]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    (folder / "settings.toml").write_text("spam_cutoff = 0.95\n[users.ann]\nham_cutoff = 0.3")
    sorted_ = [
        Lesson(made_up.mail_on(topic, n), "ham", category=topic)
        for topic in made_up.TOPICS
        for n in range(8)
    ]
    written_to = [Correspondent(digest_of("promo1@deals.example"), False)]
    with Filter(folder) as spam_filter:
        spam_filter.learn_many(made_up.lessons(110) + sorted_, correspondents=written_to)
        spam_filter.learn_many(made_up.lessons(5, start=300), user="ann")
        spam_filter.learn(made_up.mail("spam", 500), "spam")
        yield spam_filter


@pytest.fixture
def model(taught, tmp_path):
    taught.save(path := tmp_path / "mail.model")
    return path


@pytest.mark.parametrize("user", ["", "ann"])
def test_it_gives_exactly_the_stores_verdicts(taught, tmp_path, user):
    taught.save(path := tmp_path / "mail.model", user=user)
    expected = [*taught.classify_many(PROBES, user=user)]
    assert user or any("you have written to" in one.reason for one in expected)
    assert user or (expected[3].label, expected[-3].category) == ("spam", "Travel")
    with Filter(path) as saved:
        assert [*saved.classify_many(PROBES)] == expected
        assert [*saved.classify_many(PROBES, user="anyone")] == expected
        assert saved.explain(PROBES[1]).parts == taught.explain(PROBES[1], user=user).parts


@pytest.mark.parametrize("entry", ["Deals.Example", "promo3@deals.example"])
def test_it_spares_the_senders_in_never_spam_without_naming_them(tmp_path, entry):
    (folder := tmp_path / "listing").mkdir()
    (folder / "settings.toml").write_text(f'never_spam = ["{entry}"]')
    probes = [made_up.mail("spam", n) for n in range(8)]
    with Filter(folder) as spam_filter:
        spam_filter.learn_many(made_up.lessons(60))
        spam_filter.save(path := tmp_path / "mail.model")
        expected = [one.label for one in spam_filter.classify_many(probes)]
    with Filter(path) as saved:
        assert [one.label for one in saved.classify_many(probes)] == expected
        assert "never_spam" in saved.classify(probes[3]).reason and expected[3] == "unsure"
    assert b"example" not in zstandard.decompress(path.read_bytes().partition(b"\n")[2]).lower()


def test_it_is_small_and_holds_no_text(model):
    whole = zstandard.decompress(model.read_bytes().partition(b"\n")[2])
    assert model.stat().st_size < 500_000
    assert not [word for word in (b"example", b"colleague", b"agenda", b"bitcoin") if word in whole]


def test_every_write_is_refused(model, tmp_path):
    before = sorted(tmp_path.iterdir()), model.read_bytes()
    with Filter(model) as saved:
        for write in (
            lambda: saved.learn("a", "ham"),
            lambda: saved.learn_many([]),
            lambda: saved.forget("a"),
            lambda: saved.classify("a", method="textbook"),
            lambda: saved.save(model),
            saved.undo,
            saved.settle,
        ):
            with pytest.raises(StoreError, match="is a model file, which is read-only"):
                write()
    assert (sorted(tmp_path.iterdir()), model.read_bytes()) == before


def test_saving_replaces_no_other_file_and_needs_lessons(taught, tmp_path):
    (path := tmp_path / "past.csv").write_text("precious")
    with pytest.raises(InputError, match="left alone"):
        taught.save(path)
    with pytest.raises(InputError, match="nothing has been learned"):
        Filter.in_memory().save(tmp_path / "new")


def test_the_commands_and_the_daemon_open_it(hamwise, taught, tmp_path):
    hamwise("save", model := tmp_path / "mail.model", "--store", taught.store.name)
    expected = taught.classify(PROBES[1]).log_odds
    told = hamwise("classify", "--json", "--store", model, stdin=PROBES[1]).stdout
    assert json.loads(told)["log_odds"] == expected
    assert (
        "read-only" in hamwise("learn", "ham", "--store", model, stdin=PROBES[1], status=1).stderr
    )
    with Daemon(model, "--http", "0") as daemon:
        [token] = (tmp_path / "replicas").glob("*/token")
        with daemon.http_client(token.read_text().strip()) as client:
            mail = {"content": PROBES[1], "headers": {"Content-Type": "message/rfc822"}}
            assert client.post("/v1/classify", **mail).json()["log_odds"] == expected
            assert "read-only" in client.post("/v1/learn/ham", **mail).text


def test_a_damaged_or_foreign_file_is_refused(model):
    whole = model.read_bytes()
    for data, cause in (
        *((whole[:size], "damaged") for size in (20, 45, len(whole) // 2, len(whole) - 1)),
        (whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:], "damaged"),
        (whole + b"more", "damaged"),
        (whole.replace(b"format 1", b"format 2", 1), "a later release"),
        (b"hamwise model file, format 1, model 1\n", "an earlier release"),
        (pickle.dumps(Path), "not a folder or a model file"),
    ):
        model.write_bytes(data)
        with pytest.raises(StoreError, match=cause):
            Filter(model)


def test_a_file_with_right_checksums_and_wrong_contents_is_refused(model):
    line, _, frame = model.read_bytes().partition(b"\n")
    whole = zstandard.decompress(frame)
    found = arrays.parse(bytearray(whole))
    pointers = whole[:-8].replace(b'"<i8"', b'"|O" ', 1)
    forgeries = [pointers + xxh3_64(pointers).digest()]
    for name, wrong in {
        "shared/trust": found["shared/trust"] * np.nan,
        "shared/lessons": np.zeros(3, np.int64),
        "shared/which": np.full_like(found["shared/which"], 255),
        "particulars": np.frombuffer(b"[]", np.uint8),
        "categories names": np.frombuffer(b'["", "a", "b", "c\\nBcc: x"]', np.uint8),
    }.items():
        arrays.write(file := io.BytesIO(), found | {name: wrong})
        forgeries.append(file.getvalue())
    for forged in forgeries:
        model.write_bytes(line + b"\n" + zstandard.compress(forged))
        with pytest.raises(StoreError, match="damaged"):
            Filter(model)
