import math
from dataclasses import asdict

import pytest

from daemon import Daemon, trained
from hamwise import Filter
from hamwise.store.tokens import issue_token, revoke_tokens
from made_up import mail, text
from servers import eventually

SPAM = mail("spam", 900)
GUARDED = ["POST /v1/explain", "POST /v1/learn/ham", "POST /v1/forget", "GET /v1/status"]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    settings = '[serve]\nhttp = "0"\nmax_message_mb = 1\nhttp_hosts = ["filter.example"]'
    with Daemon(trained(tmp_path_factory.mktemp("http"), settings)) as running:
        yield running


@pytest.fixture(scope="module")
def http(daemon):
    with daemon.http_client() as client:
        yield client


@pytest.fixture
def library(daemon):
    with Filter(daemon.store) as spam_filter:
        yield spam_filter


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_it_listens_on_loopback_and_keeps_its_token_private(daemon):
    assert daemon.listeners["http"].startswith("127.0.0.1:")
    assert (daemon.store / "token").stat().st_mode & 0o777 == 0o600
    assert daemon.token not in daemon.log


def test_each_kind_of_message_gets_the_library_s_verdict(http, library):
    words, fields = f"Note: {text('spam', 1)}", {"name": "Bo", "message": text("ham", 1)}
    for request, message in [
        ({"content": SPAM}, SPAM),
        ({"content": iter([SPAM[:99], SPAM[99:]])}, SPAM),
        ({"content": words.encode("utf-16"), "headers": {"Content-Type": "text/plain"}}, words),
        ({"json": {"text": words}}, words),
        ({"json": {"fields": fields}}, fields),
    ]:
        assert http.post("/v1/classify", **request).json() == asdict(library.classify(message))


def test_only_the_operator_is_shown_others_lessons(http, daemon, library):
    def ask(token, query):
        return http.post(f"/v1/explain?user=dee{query}", content=SPAM, headers=bearer(token))

    theirs = issue_token(library.store, "dee")
    assert ask(theirs, "&show_shared=true").status_code == 403
    assert ask(theirs, "").json()["similar"] == ask(daemon.token, "").json()["similar"] == []
    assert ask(daemon.token, "&show_shared=true").json()["similar"][0]["label"] == "spam"
    assert ask(daemon.token, "&show_shared=maybe").status_code == 400


def test_an_explanation_adds_up(http, daemon):
    told = http.post("/v1/explain?top=2", content=SPAM, headers=bearer(daemon.token)).json()
    shown = [clue["contribution"] for clue in told["for_spam"] + told["for_ham"]]
    assert len(told["for_spam"]) == 2
    assert math.fsum(shown) + told["remainder"] == pytest.approx(told["log_odds"])


def test_learning_correcting_and_forgetting(http, daemon, library):
    message, headers = mail("spam", 901, "zyzzyva"), bearer(daemon.token)

    def post(path):
        return http.post(path, content=message, headers=headers).json()

    before = http.get("/v1/status", headers=headers).json()["hams"]
    outcomes = [post(f"/v1/learn/{label}")["outcome"] for label in ("spam", "spam", "ham")]
    assert outcomes == ["new", "known", "corrected"]
    assert http.get("/v1/status", headers=headers).json()["hams"] == before + 1
    assert [post("/v1/forget"), post("/v1/forget")] == [{"forgotten": True}, {"forgotten": False}]
    assert library.store.history.label_of(message) is None


def test_a_lesson_gives_the_verdict_before_and_after(store):
    def post(path):
        return http.post(path, params={"user": "lee"}, content=mail("spam", 902)).json()

    # In the shared daemon, the refit after another test's forget could move the scores.
    with Daemon(trained(store), "--http", "0") as daemon, daemon.http_client(daemon.token) as http:
        before, reply, after = map(post, ("/v1/classify", "/v1/learn/ham", "/v1/classify"))
    assert reply == {"outcome": "new", "before": before, "after": after}
    assert after["probability"] < before["probability"]


@pytest.mark.parametrize("route", [*GUARDED, "POST /v1/classify?user=ann"])
@pytest.mark.parametrize("headers", [{}, bearer("wrong"), {"Authorization": "Bearer"}])
def test_teaching_and_learned_text_need_a_token(http, route, headers):
    assert http.request(*route.split(), content=SPAM, headers=headers).status_code == 401


def test_a_stranger_reads_no_setting_and_leaves_nothing_to_review(store):
    trained(store, 'spam_cutoff = 0.6\nnever_spam = ["deals.example"]')
    with Filter(store) as library:
        library.store.review_log.turn_on()
        with Daemon(store, "--http", "0") as daemon, daemon.http_client() as http:
            stranger = http.post("/v1/classify", content=SPAM).json()
            headers = bearer(daemon.token)
            operator = http.post("/v1/classify", content=mail("spam", 901), headers=headers).json()
        assert len(library.store.review_log.verdicts("")) == 1
    assert stranger["label"] == operator["label"] != "spam"
    assert "deals.example" in operator["reason"]
    assert stranger["reason"] == "the reason is told only to a caller with a token"


def test_a_stranger_is_not_told_who_writes_to_the_owner(http, daemon):
    message = mail("spam", 999).replace(b"promo5@deals.example", b"colleague5@work5.example")
    stranger = http.post("/v1/classify", content=message).json()
    operator = http.post("/v1/classify", content=message, headers=bearer(daemon.token)).json()
    assert "this sender" in operator["reason"]
    assert stranger["reason"].startswith("the chance of spam is between")


def test_a_token_does_not_act_for_a_tagged_name_that_is_somebody_else_s(store):
    with Filter(trained(store)) as library:
        headers = bearer(issue_token(library.store, "ann@example.org"))
    with Daemon(store, "--http", "0") as daemon, daemon.http_client() as http:

        def status():
            user = {"user": "Ann+Bob@example.org"}
            return http.get("/v1/status", params=user, headers=headers).status_code

        assert status() == 200
        daemon.reload("plus_addressing = false")
        eventually(lambda: status() == 403)


def test_only_the_operator_is_told_where_the_store_is(http, daemon, library):
    for token, store in (
        (daemon.token, str(daemon.store)),
        (issue_token(library.store, "cat"), None),
    ):
        assert http.get("/v1/status?user=cat", headers=bearer(token)).json()["store"] == store


def test_a_user_s_token_acts_for_that_user_alone_until_revoked(http, library):
    headers, message = bearer(issue_token(library.store, "ann")), mail("ham", 902)
    assert http.post("/v1/learn/ham", content=message, headers=headers).is_success
    assert (
        library.store.history.label_of(message, user="ann"),
        library.store.history.label_of(message),
    ) == ("ham", None)
    assert http.get("/v1/status", headers=headers).json()["hams"] == 1
    for route in *GUARDED, "POST /v1/classify":
        for other in "bob", "":
            reply = http.request(
                *route.split(), params={"user": other}, content=SPAM, headers=headers
            )
            assert reply.status_code == 403
    revoke_tokens(library.store, "ann")
    assert http.get("/v1/status", headers=headers).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "filter.example", "Origin": "https://filter.example"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_kept_out(http, headers, status):
    assert http.post("/v1/classify", content=SPAM, headers=headers).status_code == status


JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("path", "request_", "status", "says"),
    [
        ("classify", {}, 400, "empty"),
        ("classify", {"content": b"{", "headers": JSON}, 400, "not valid JSON"),
        ("classify", {"content": b"[" * 100_000, "headers": JSON}, 400, "not valid JSON"),
        ("classify", {"json": {"message": "hello"}}, 400, "must be"),
        ("classify", {"json": {"text": "hello", "user": "ann"}}, 400, "must be"),
        ("classify", {"content": b"x" * 2_000_000}, 413, "1 MB"),
        ("classify", {"content": iter([b"x" * 2_000_000])}, 413, "1 MB"),
        ("classify", {"files": {"mail": SPAM}}, 415, "upload"),
        ("classify?threshold=nan", {"content": SPAM}, 400, "threshold"),
        ("classify?user=%00", {"content": SPAM}, 400, "name"),
        ("explain?top=-1", {"content": SPAM}, 400, "top"),
        ("learn/spam?usr=ann", {"content": SPAM}, 400, "usr"),
        ("learn/junk", {"content": SPAM}, 400, "label"),
        ("nothing", {}, 404, "Not Found"),
    ],
)
def test_a_bad_request_is_told_why(http, daemon, path, request_, status, says):
    headers = bearer(daemon.token) | request_.pop("headers", {})
    reply = http.post(f"/v1/{path}", headers=headers, **request_)
    assert reply.status_code == status
    assert says in reply.json()["error"]


@pytest.mark.parametrize(
    ("start", "repeated"),
    [(b"X: ", b"xxxxx"), (b"Transfer-Encoding: chunked\r\n\r\n0\r\n", b"X:x\r\n")],
)
def test_endless_headers_and_trailers_are_cut_off(daemon, start, repeated):
    with daemon.connect("http") as link, pytest.raises(ConnectionError):
        link.sendall(b"POST /v1/classify HTTP/1.1\r\n" + start + repeated * 4_000_000)


def test_a_client_that_asks_first_is_told_whether_to_send_its_body(daemon):
    head = b"POST /v1/classify HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
    with daemon.connect("http") as link, link.makefile("rb") as replies:
        link.sendall(head % len(SPAM))
        assert replies.readline() + replies.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        link.sendall(SPAM)
        assert replies.readline() == b"HTTP/1.1 200 OK\r\n"
    with daemon.connect("http") as link:
        link.sendall(head % 2_000_000)
        assert link.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    "begun", [b"Expect: 100-continue\r\n\r\n", b"\r\n" + bytes(200_000)], ids=len
)
def test_a_stranger_is_refused_before_the_body_has_been_read(daemon, begun):
    with daemon.connect("http") as link:
        link.sendall(b"POST /v1/learn/spam HTTP/1.1\r\nContent-Length: 900000\r\n" + begun)
        assert link.recv(100).startswith(b"HTTP/1.1 401")


def test_a_large_body_that_was_refused_does_not_disturb_the_next_request(daemon, http):
    large = SPAM + b"prize\n" * 100_000
    assert http.post("/v1/learn/ham", content=large).status_code == 401
    assert http.post("/v1/classify", content=large).json()["probability"] > 0.5


@pytest.mark.parametrize(("size", "status"), [(1_000_000, b"401"), (30_000_000, b"413")])
def test_a_client_that_sends_everything_before_it_reads_gets_its_refusal(daemon, size, status):
    route = b"learn/ham" if status == b"401" else b"classify"
    head = b"POST /v1/%b HTTP/1.1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n"
    assert daemon.exchange("http", head % (route, size) + bytes(size)).split()[1] == status


def test_a_body_that_is_refused_unsent_ends_the_connection(daemon):
    head = b"POST /v1/classify HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2000000\r\n\r\n"
    assert daemon.exchange("http", head).split()[1] == b"413"


def test_an_offer_of_another_protocol_is_ignored(daemon):
    head = b"POST /v1/classify HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
    request = head + b"Content-Length: %d\r\n\r\n%b" % (len(SPAM), SPAM)
    last = request.replace(b"Connection: Upgrade", b"Connection: close, Upgrade")
    replies = daemon.exchange("http", request + last).split(b"HTTP/1.1 ")[1:]
    assert [b'"label":"spam"' in reply for reply in replies] == [True, True]


def test_requests_sent_together_are_answered_in_order_up_to_a_malformed_one(daemon):
    large = b"POST /v1/classify HTTP/1.1\r\nContent-Length: 2000000\r\n\r\n" + bytes(2_000_000)
    replies = daemon.exchange("http", large + b"HEAD /healthz HTTP/1.1\r\n\r\nnonsense\r\n\r\n")
    _, too_large, head, malformed = replies.split(b"HTTP/1.1 ")
    assert (too_large[:3], head[:3], malformed[:3]) == (b"413", b"200", b"400")
    assert head.endswith(b"\r\n\r\n")


def test_a_trailer_is_no_header_and_too_many_headers_get_no_reply(daemon):
    start = b"POST /v1/explain HTTP/1.1\r\nConnection: close\r\n"
    chunks = b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n"
    trailer = f"Authorization: Bearer {daemon.token}\r\n\r\n".encode()
    assert daemon.exchange("http", start + chunks + trailer).startswith(b"HTTP/1.1 401")
    assert daemon.exchange("http", start + b"X: x\r\n" * 200 + b"\r\n") == b""


def test_health(http):
    assert http.get("/healthz").json() == {"status": "ok"}
