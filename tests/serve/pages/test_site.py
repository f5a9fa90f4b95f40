"""The review page as a daemon serves it, without a browser."""

import gzip
import html
import os
import re
import shlex
import stat
import sys
from itertools import count

import httpx
import pytest

from browser import web
from daemon import Daemon, patched
from hamwise import Filter
from hamwise.mail import identify, read
from hamwise.store.ledger.packing import pack
from hamwise.store.tokens import issue_token, revoke_tokens
from made_up import lessons, mail
from servers import PATIENCE_SECONDS, eventually

CLIENT = {"trust_env": False, "timeout": PATIENCE_SECONDS}
SHOWING = ["", "review", "try", "history", "lessons"]
CHANGING = ["teach", "undo", "forget", "log"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    store = tmp_path_factory.mktemp("pages") / "store"
    with Filter(store) as spam_filter:
        spam_filter.learn_many(lessons(30))
        spam_filter.store.review_log.turn_on()
        with Daemon(store, "--http", "0") as daemon:
            yield spam_filter, daemon


@pytest.fixture
def spam_filter(served):
    return served[0]


@pytest.fixture
def stranger(served):
    with served[1].http_client(follow_redirects=True) as client:
        yield client


def sign_in(client, token):
    client.base_url = client.post("/sign-in", data={"token": token}).raise_for_status().url
    return client


@pytest.fixture
def operator(served, stranger):
    return sign_in(stranger, served[1].token)


_numbers = count()


@pytest.fixture
def name():
    return f"user{next(_numbers)}"


@pytest.fixture
def user(spam_filter, stranger, name):
    return sign_in(stranger, issue_token(spam_filter.store, name))


def words(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", response.text)).split())


def deliver(spam_filter, message, user):
    spam_filter.classify(message, user=user, seen_by="milter")
    spam_filter.store.review_log.flush()
    return identify(message)


def test_every_page_and_action_needs_a_token(stranger, spam_filter):
    lesson = next(spam_filter.store.history.lessons())
    for prefix in "", "s/guess/":
        for page in [*SHOWING, f"message?id={lesson.id}"]:
            assert stranger.get(prefix + page).status_code == 401
        for action in [*CHANGING, "tried"]:
            assert stranger.post(prefix + action, data={"id": lesson.id}).status_code == 401
    refusal = stranger.post("sign-in", data={"token": "wrong"})
    assert (refusal.status_code, bool(stranger.cookies)) == (401, False)
    assert "not known here" in words(refusal)
    assert stranger.post("sign-in", data={"token": "x" * 20_000}).status_code == 413


def test_the_cookie_goes_to_no_other_path_and_ends_with_its_token(user, spam_filter, name):
    [cookie] = user.cookies.jar
    assert (cookie.path, cookie.get_nonstandard_attr("SameSite")) == (user.base_url.path, "strict")
    assert len(cookie.path) > 20
    assert cookie.has_nonstandard_attr("HttpOnly")
    assert user.get("").status_code == 200
    revoke_tokens(spam_filter.store, name)
    assert user.get("").status_code == 401


def test_signing_out_ends_the_session_for_every_process(served, operator):
    spam_filter, daemon = served
    [cookie] = operator.cookies.jar
    copied = {"Cookie": f"{cookie.name}={cookie.value}"}
    kept = b"".join(path.read_bytes() for path in (daemon.store / "sessions").iterdir())
    assert daemon.token not in cookie.value and daemon.token.encode() not in kept
    with web(spam_filter.store.folder, "--no-open") as link:
        elsewhere = httpx.URL(link).join(cookie.path)
        assert httpx.get(elsewhere, headers=copied, **CLIENT).status_code == 200
        assert "You have signed out" in words(operator.post("sign-out"))
        assert not operator.cookies
        for address in operator.base_url, elsewhere:
            assert httpx.get(address, headers=copied, **CLIENT).status_code == 401


def test_a_session_ends_after_thirty_days(served, operator):
    for path in (served[1].store / "sessions").iterdir():
        os.utime(path, (0, path.stat().st_mtime - 31 * 86_400))
    assert "session has ended" in words(operator.get(""))


def test_a_program_at_a_wrong_address_gets_json(operator):
    assert operator.get("nowhere").json() == {"error": "Not Found"}
    api = operator.get(operator.base_url.join("/v1/classify"), headers={"Accept": "text/html"})
    assert api.json() == {"error": "Method Not Allowed"}


def test_other_sites_are_refused_and_get_changes_nothing(user, spam_filter, name):
    lesson = {"id": deliver(spam_filter, mail("ham", 500), name), "label": "ham"}
    assert user.get("", headers={"Host": "rebound.example"}).status_code == 403
    for origin in "http://other.example", "http://127.0.0.1:1", "null":
        assert user.post("teach", data=lesson, headers={"Origin": origin}).status_code == 403
    for origin, site in ("http://127.0.0.1:1", "same-site"), ("http://a.example", "same-origin"):
        headers = {"Origin": origin, "Sec-Fetch-Site": site}
        assert user.post("teach", data=lesson, headers=headers).status_code == 403
    for action in CHANGING:
        assert user.get(action, params=lesson).status_code == 405
    for page in SHOWING:
        headers = user.get(page, params=lesson).raise_for_status().headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["cache-control"] == "no-store"
    assert not spam_filter.store.history.runs(user=name)


def test_a_users_token_reaches_that_users_mail_only(user, spam_filter, name):
    theirs = b"Subject: plans of another\n\nkept apart"
    identity = deliver(spam_filter, theirs, "someone else")
    deliver(spam_filter, theirs, "")
    spam_filter.learn(theirs, "ham", user="someone else")
    [run] = spam_filter.store.history.runs(user="someone else")
    deliver(spam_filter, b"Subject: mine alone\n\nhello", name)

    assert "mine alone" in words(user.get("review"))
    for page in [*SHOWING, f"lessons?run={run.id}", "lessons?run=1", f"review?taught={identity}"]:
        shown = words(user.get(page).raise_for_status())
        for secret in "plans of", "someone else", "work.example", spam_filter.store.name:
            assert secret not in shown
    for page in "review", "lessons":
        assert (
            "plans of" not in user.get(page, params={"q": "another", "whose": "someone else"}).text
        )
    assert user.get("users").status_code == 403
    assert user.get("message", params={"id": identity, "whose": "someone else"}).status_code == 404
    assert user.get("review", params={"user": "someone else"}).status_code == 403
    assert user.post("teach", data={"id": identity, "label": "spam"}).status_code == 404
    assert user.post("forget", data={"id": identity}).status_code == 404
    assert user.post("undo", data={"run": run.id}).status_code == 400
    assert user.post("log", data={"turn": "off"}).status_code == 403
    assert spam_filter.store.history.label_of(theirs, user="someone else") == "ham"
    assert spam_filter.store.review_log.is_on


def test_a_users_explanation_names_only_their_own_clues(user, spam_filter, name):
    def named():
        page = user.post("tried", data={"text": "casino agenda quince"}).raise_for_status().text
        assert 'id="witnesses"' in page
        shown = re.search('id="text".*?</div>', page, re.DOTALL)[0]
        assert "work0.example" not in page and "deals.example" not in page
        return re.findall(r"<mark[^>]*>(\w+)", shown)

    assert named() == []
    spam_filter.learn("quince quince", "spam", user=name)
    spam_filter.learn("fig jam", "ham", user=name)
    assert named() == ["quince"]


def test_no_page_or_reply_names_a_lesson_that_another_taught(user, spam_filter, name):
    theirs = mail("ham", 990, "Mallorca").replace(b"Subject:", b"Subject: Elopement")
    spam_filter.learn(theirs.replace(b"colleague", b"lover"), "ham", user="a third")
    spam_filter.learn(theirs.replace(b"colleague", b"lover"), "ham")
    spam_filter.learn(mail("ham", 990, "my own"), "ham", user=name)
    probe = mail("ham", 990, "much the same")
    asked = {"id": deliver(spam_filter, probe, name), "whose": "a third"}
    api = {
        "url": user.base_url.join("/v1/explain"),
        "content": probe,
        "headers": {"Authorization": f"Bearer {issue_token(spam_filter.store, name)}"},
    }
    replies = [user.post(**api), user.get("message", params=asked)]
    assert [one["user"] for one in replies[0].json()["similar"]] == [name]
    replies += [user.get(page, params={"q": "elopem"}) for page in ("review", "lessons")]
    for reply in replies:
        assert not re.search("Elopement|Mallorca|lover", reply.raise_for_status().text, re.I)
    assert user.post(**api, params={"show_shared": "true"}).status_code == 403
    everyones = spam_filter.explain(probe, user=name, show_shared=True).similar
    assert any("Elopement" in one.subject for one in everyones)


def test_the_owners_lesson_moves_on_to_a_row_that_stays(operator, spam_filter):
    message = b"Subject: circular to all\n\nhello"
    for recipient in "", "kim":
        deliver(spam_filter, message, recipient)
    later = deliver(spam_filter, b"Subject: circular, the next\n\nhello", "kim")
    listed = operator.get("review", params={"q": "circular", "order": "oldest"}).text
    back = html.unescape(re.search('name="back" value="(.*?)"', listed)[1])
    reply = operator.post("teach", data={"id": identify(message), "label": "ham", "back": back})
    assert f'data-id="{later}kim" class="chosen"' in reply.text


def test_the_operator_can_act_for_a_user(operator, spam_filter):
    name, message = "a&b <c>@d.example", mail("spam", 501)
    identity = deliver(spam_filter, message, name)
    assert name in words(operator.get("review", params={"order": "newest"}))
    page = operator.get("review", params={"user": name})
    action = html.unescape(re.search(r'action="\./(teach[^"]*)"', page.text)[1])
    operator.post(action, data={"id": identity, "label": "spam"}).raise_for_status()
    assert (
        spam_filter.store.history.label_of(message, user=name),
        spam_filter.store.history.label_of(message),
    ) == (
        "spam",
        None,
    )


def test_the_overview_counts_verdicts_and_corrections(user, spam_filter, name):
    assert "No lessons of your own yet" in words(user.get(""))
    messages = [mail("ham", number) for number in range(3)]
    token = {"Authorization": f"Bearer {issue_token(spam_filter.store, name)}"}
    for message in messages:
        user.post(user.base_url.join("/v1/classify"), content=message, headers=token)
    eventually(lambda: len(spam_filter.store.review_log.verdicts(name)) == 3)
    user.post("teach", data={"id": identify(messages[0]), "label": "spam"})
    user.post("teach", data={"id": identify(messages[1]), "label": "ham"})

    page = user.get("")
    assert "Trained on 2 of your messages" in words(page)
    # Midnight may have come meanwhile.
    two_days = re.search("Today.*?</tr>.*?</tr>", page.text, re.DOTALL)[0]
    counts = [*map(int, re.findall(r'"amount">(\d+)', two_days))]
    assert [sum(counts[column::4]) for column in range(4)] == [3, 0, 0, 1]


def test_long_lists_come_in_pages_that_miss_nothing(user, spam_filter, name):
    for number in range(55):
        spam_filter.learn(f"taught {number}", "ham", user=name)
    list(spam_filter.classify_many(map(str, range(55)), user=name, seen_by="http"))
    spam_filter.store.review_log.flush()
    for page, onward in ("history", "Older"), ("lessons", "Next"), ("review", "Next"):
        first = user.get(page).text
        second = user.get(html.unescape(re.search(f'href="\\./([^"]*)">{onward}', first)[1])).text
        listed = re.findall(r"message\?id=(\w+)", first + second)
        assert len(listed) == len(set(listed)) == 55
        assert onward not in second


def test_one_key_never_offers_to_undo_a_whole_training(operator, spam_filter):
    known = next(spam_filter.store.history.lessons(run=1))
    page = operator.post("teach", data={"id": known.id, "label": known.label, "back": "review"})
    assert f"Already learned as {known.label}" in words(page)
    assert 'data-key="u"' not in page.text


def test_teaching_the_last_message_to_review_can_be_undone(user, spam_filter, name):
    taught = {"id": deliver(spam_filter, b"Subject: the last\n\nhi", name), "label": "ham"}
    page = user.post("teach", data=taught | {"back": "review"})
    assert "Nothing to review" in words(page)
    undo_form = dict(re.findall(r'hidden" name="(\w+)" value="([^"]*)', page.text))
    assert "the last" in words(user.post("undo", data=undo_form).raise_for_status())


SLOW_SCRUB = """
import os, time
from hamwise.store.store import Store
def scrub(self, real=Store.scrub):
    while not os.path.exists(self.folder / "go on"):
        time.sleep(0.02)
    time.sleep(1)
    real(self)
Store.scrub = scrub
"""


@pytest.mark.parametrize("removal", ["forget", "undo"])
def test_a_removal_answers_at_once_and_the_text_is_wiped_before_the_daemon_stops(store, removal):
    secret = mail("ham", 1, "zebra")
    packed = pack(read(secret))
    with Filter(store) as spam_filter:
        spam_filter.learn(secret, "ham")

        def is_on_disk():
            return any(packed in path.read_bytes() for path in store.glob("ledger*"))

        with Daemon(store, "--http", "0", command=patched(SLOW_SCRUB)) as daemon:
            with daemon.http_client(daemon.token) as client:
                reply = client.post(removal, data={"id": identify(secret), "run": 1})
                assert "not yet wiped" in client.get("").text
            assert (reply.status_code, spam_filter.store.history.label_of(secret)) == (303, None)
            assert is_on_disk()
            (store / "go on").touch()
        assert not is_on_disk()


def test_the_command_on_an_untrained_overview_trains_that_store(tmp_path, hamwise, examples):
    store = tmp_path / "it's <mine>"
    with web(store, "--no-open") as link, httpx.Client(**CLIENT) as client:
        address, _, token = link.partition("#")
        page = client.get(address, headers={"Authorization": f"Bearer {token}"}).text
    command = html.unescape(re.search(r"<pre.*?>(.*)</pre>", page)[1])
    ham = examples / "ham.mbox"
    hamwise(*(ham if word == "PATH" else word for word in shlex.split(command)[1:]))
    with Filter(store) as trained:
        assert trained.store.history.status().hams
    with web(store, "--no-open") as link, httpx.Client(**CLIENT) as client:
        address, _, token = link.partition("#")
        page = client.get(address, headers={"Authorization": f"Bearer {token}"})
    assert "Ham is enough to start on mail" in words(page)


def score(response):
    return re.search(r"Score(\S+)", words(response.raise_for_status()))[1]


def test_a_message_as_people_save_it_gets_the_same_score(operator, spam_filter):
    message = mail("spam", 502)
    expected = f"{spam_filter.classify(message).log_odds:+.2f}".replace("-", "−")
    for saved in (
        message,
        b"\xef\xbb\xbf" + message.replace(b"\n", b"\r\n"),
        b"From - Mon Jan  5 10:00:00 2026\n" + message,
        gzip.compress(message),
    ):
        assert score(operator.post("tried", files={"file": ("a.eml", saved)})) == expected
    pasted = "\r\n" + message.decode().replace("\n", "\r\n")
    assert score(operator.post("tried", data={"text": pasted})) == expected
    assert spam_filter.store.history.label_of(message) is None
    assert not spam_filter.store.review_log.notes("", [identify(message)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "Outlook"),
        (gzip.compress(mail("ham", 1))[:-20], "damaged or cut short"),
        ((b"From - Mon Jan  5 10:00:00 2026\n" + mail("ham", 1) + b"\n") * 2, "whole mailbox"),
    ],
    ids=["empty", "Outlook", "cut short", "mailbox"],
)
def test_a_file_that_cannot_be_tried_says_why(operator, content, cause):
    refusal = operator.post("tried", files={"file": ("saved", content)})
    assert refusal.status_code == 400
    assert cause in words(refusal)


@pytest.mark.parametrize(
    ("charset", "text"),
    [
        ("iso-8859-1", "Grüße, 5 €"),
        ("koi8-r", "Привет\n-- \nИван"),
        ("shift_jis", "こんにちは"),
        ("utf-8", "Grüße"),
        ("us-ascii", "Grüße aus Köln"),
        ("iso-8859-2", "not in it: 中奖"),
        ("utf-16", "Grüße"),
    ],
)
@pytest.mark.parametrize(
    "wrap", ["{}", "Content-Type: multipart/mixed; boundary=b\n\n--b\n{}\n--b--"]
)
def test_pasted_source_is_read_as_it_was_shown(operator, charset, text, wrap):
    part = f'Content-Type: text/plain;\n\tcharset="{charset}"\n\n{text}'
    source = f"From: a@b.example\nSubject: Café crème\n{wrap.format(part)}\n"
    shown = words(operator.post("tried", data={"text": source.replace("\n", "\r\n")}))
    assert " ".join(text.split()) in shown
    assert "Café crème" in shown


def test_back_leads_only_to_our_own_pages(user, spam_filter, name):
    taught = {"id": deliver(spam_filter, mail("ham", 503), name), "label": "ham"}
    for back in "//other.example/", "https://other.example", "review?user=x&self=1", "../x":
        reply = user.post("teach", data=taught | {"back": back}, follow_redirects=False)
        assert re.fullmatch(r"\./(history|review)\?[\w=&]+", reply.headers["location"])
        assert "user=" not in reply.headers["location"]


def test_wrong_requests_get_a_page_that_says_so(user, spam_filter, name):
    sealed = re.search('"sealed" value="([^"]*)', user.post("tried", data={"text": "hi"}).text)[1]
    for refusal in (
        user.get("history?before=x"),
        user.get("lessons?run=" + "9" * 30),
        user.post("tried", data={"text": " "}),
        user.post("tried", content=b"x", headers={"Content-Type": "multipart/form-data"}),
        user.post("undo"),
        user.post("teach", data={"sealed": sealed, "label": "eggs"}),
        user.post("teach", data={"sealed": sealed[:-6] + "AAAAAA", "label": "ham"}),
        user.post("teach", data={"sealed": "é", "label": "ham"}),
    ):
        assert (refusal.status_code, 'role="alert"' in refusal.text) == (400, True)
    assert not spam_filter.store.history.runs(user=name)


def test_web_keeps_its_link_off_the_command_line_and_starts_the_log(store, tmp_path):
    opener, asked = tmp_path / "opener.py", tmp_path / "asked"
    opener.write_text(f"import sys; open({str(asked)!r}, 'w').write(sys.argv[1])")
    with web(store, env={**os.environ, "BROWSER": f"{sys.executable} {opener} %s"}) as link:
        address, _, token = link.partition("#")
        assert address.startswith("http://127.0.0.1:")
        [file] = store.glob("open-*.html")
        assert eventually(lambda: asked.exists() and asked.read_text()) == file.as_uri()
        assert link in file.read_text()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        with httpx.Client(base_url=address, follow_redirects=True, **CLIENT) as client:
            assert client.post("v1/classify", content="hello").status_code == 404
            assert client.get("", headers={"Host": "rebound.example"}).status_code == 403
            assert "Not trained yet" in words(sign_in(client, token).get(""))
            assert "Nothing to review" in words(client.get("review"))
            assert "not being kept" in words(client.post("log", data={"turn": "off"}))
    assert not file.exists()

    with web(store, "--no-open") as link:
        old_link = {"Authorization": f"Bearer {token}"}
        assert httpx.get(link, headers=old_link, **CLIENT).status_code == 401
        assert not (store / "review.sqlite3").exists()


def test_a_messages_page_gives_its_category_as_text(spam_filter, user, name):
    spam_filter.learn("flight and hotel booked", "ham", category="<i>Trips</i>", user=name)
    spam_filter.learn("invoice paid in full", "ham", category="Bills", user=name)
    page = user.post("tried", files={"file": ("saved", b"flight and hotel booked")})
    assert "Category: <i>Trips</i>." in words(page)
