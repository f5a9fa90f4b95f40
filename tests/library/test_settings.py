import pytest

from hamwise import Filter, InputError
from made_up import lessons, mail


@pytest.fixture
def with_settings(store):
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(40))

    def classify(text, message=b""):
        (store / "settings.toml").write_text(text, "utf-8")
        with Filter() as spam_filter:
            return spam_filter.classify(message)

    return classify


def test_cutoffs_apply_from_a_file_saved_on_windows(with_settings):
    assert with_settings("", mail("ham", 99)).label == "ham"
    assert with_settings("\ufeffham_cutoff = 0\r\n", mail("ham", 99)).label == "unsure"
    assert with_settings("spam_cutoff = 1e-300", mail("ham", 99)).label == "spam"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("spam_cutof = 0.9", "unknown key spam_cutof; did you mean spam_cutoff"),
        ("[serve]\nzzz = 1", "unknown key serve.zzz"),
        ('spam_cutoff = "0.9"', "spam_cutoff must be a number"),
        ("spam_cutoff = 99", "spam_cutoff is 99"),
        ("spam_cutoff = nan", "spam_cutoff is nan"),
        ("spam_cutoff = 0.6\nham_cutoff = 0.7", "ham_cutoff is 0.7"),
        ('never_spam = "a@b.example"', "never_spam must be a list"),
        ('never_spam = ["com"]', "neither an address nor a domain"),
        ('always_spam = ["com"]', "always_spam has 'com'"),
        ("[domains.example.org]", "needs quotes"),
        ("[users]\nspam_cutoff = 0.9", "users must be tables"),
        ("[users.ann]\nspam_cutoff = 9", 'users."ann".*spam_cutoff is 9'),
        ("[users.ann]\n[users.Ann]", "two tables"),
        ('[users."ann+x@a.example"]', "is an address of"),
        ("[watch]", r"\[\[watch\]\]"),
        ("\nspam_cutoff = 0,9", "line 2"),
    ],
)
def test_mistakes_are_named(with_settings, text, cause):
    with pytest.raises(InputError, match=f"settings.toml.*{cause}"):
        with_settings(text)


def test_a_named_settings_file_must_exist(monkeypatch, tmp_path):
    monkeypatch.setenv("HAMWISE_SETTINGS", str(tmp_path / "mistyped.toml"))
    with pytest.raises(InputError, match=r"mistyped\.toml"):
        Filter()


LISTED = """
spam_cutoff = 0.1
never_spam = ["aunt@family.example", "bank.example", "Bücher.example", "xn--caf-dma.example"]
"""
OURS = "Authentication-Results: mx.home.example; "
PASS = OURS + "dmarc=pass header.from=bank.example\n"
BANK = "From: Bank <alerts@bank.example>\n"


def spam_with(headers):
    return mail("spam", 98).replace(b"From: promo0@deals.example\n", headers.encode())


@pytest.fixture
def never_spam(with_settings):
    def label_of(message, more='authserv_id = "MX.home.example"'):
        verdict = with_settings(LISTED + more, message)
        assert ("never_spam" in verdict.reason) == (verdict.label != "spam")
        return verdict.label

    return label_of


@pytest.mark.parametrize(
    ("sender", "label"),
    [
        ("Aunt <AUNT@family.example>", "unsure"),
        ("aunt@family.example (Aunt)", "unsure"),
        ('"aunt@family.example" <aunt@family.example>', "unsure"),
        ("Bank, The <alerts@mail.bank.example>", "unsure"),
        ("post@xn--bcher-kva.example", "unsure"),
        ("post@café.example", "unsure"),
        ("uncle@family.example", "spam"),
        ("alerts@notbank.example", "spam"),
        ("alerts@bank.example.deals.example", "spam"),
        ('"aunt@family.example" <promo@deals.example>', "spam"),
        ("=?utf-8?q?=3Caunt@family.example=3E?= <promo@deals.example>", "spam"),
        ("<promo@deals.example> =?utf-8?q?=3Caunt@family.example=3E?=", "spam"),
        ('"aunt@family.example" <"a b"@deals.example>', "spam"),
        ("promo@deals.example, aunt@family.example", "spam"),
        ("aunt@family.example\nFrom: promo@deals.example", "spam"),
    ],
)
def test_a_listed_sender_whom_nobody_checked_is_at_most_unsure(never_spam, sender, label):
    assert never_spam(spam_with(f"From: {sender}\n")) == label


@pytest.mark.parametrize(
    ("results", "label"),
    [
        (PASS, "ham"),
        (OURS + "spf=fail; dkim=pass (2048-bit key; secure) header.d=bank.example\n", "ham"),
        (OURS + "dkim=pass header.i=@mail.bank.example\n", "ham"),
        (OURS + "spf=pass smtp.mailfrom=bounce@bank.example\n", "ham"),
        (OURS + "dkim=pass header.d=deals.example; dmarc=none\n", "unsure"),
        (OURS + "dkim=pass header.i=@bank.example header.d=deals.example\n", "unsure"),
        (OURS + "dmarc=pass header.from=notbank.example\n", "unsure"),
        (OURS + "none\n" + PASS, "unsure"),
        (PASS.replace("mx.home", "mx.deals"), "unsure"),
        (OURS + 'spf=none smtp.mailfrom="; dmarc=pass "@deals.example\n', "unsure"),
        (OURS + "spf=none (; dmarc=pass ) smtp.mailfrom=x@deals.example\n", "unsure"),
        (OURS + "spf=none smtp.mailfrom==?utf-8?q?=3Bdmarc=3Dpass_?=@deals.example\n", "unsure"),
        (PASS + f"X-Padding: {'x ' * 400}\n" * 30, "unsure"),
        (OURS + "spf=softfail\n" + OURS + "dkim=pass header.d=bank.example\n", "unsure"),
        (OURS + "spf=fail; dmarc=none\n", "spam"),
        (OURS + "\n dmarc=fail (p=none)\n" + PASS, "spam"),
    ],
)
def test_a_listed_sender_is_ham_only_if_our_own_server_vouches(never_spam, results, label):
    assert never_spam(spam_with(results + BANK)) == label


def test_no_server_is_believed_until_it_is_named(never_spam):
    assert never_spam(spam_with(PASS + BANK), more="") == "unsure"


def test_results_inside_an_imitated_report_are_not_the_servers(never_spam):
    wrapper = (
        f"{BANK}Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/plain\n\n"
        "Spam detection software\n--b\nContent-Type: message/rfc822; x-spam-type=original\n\n"
    )
    assert never_spam(wrapper.encode() + spam_with(PASS + BANK) + b"\n--b--\n") == "unsure"


SITE = """
spam_cutoff = 0.9
always_spam = ["work1.example", "bad@work2.example", "both.example"]
never_spam = ["boss@work1.example", "both.example"]
[domains."Home.example"]
spam_cutoff = 0.95
never_spam = ["work1.example"]
[users."Ann@home.example"]
ham_cutoff = 0.97
always_spam = ["colleague1@work1.example"]
"""


@pytest.fixture
def site(store):
    with Filter() as spam_filter:
        spam_filter.learn_many(lessons(40))
        (store / "settings.toml").write_text(SITE)
        spam_filter.use_settings(spam_filter.read_settings())
        yield spam_filter


@pytest.mark.parametrize(
    ("user", "ham_below", "spam_from", "is_condemned"),
    [
        ("", 0.1, 0.9, True),
        ("bob@nothome.example", 0.1, 0.9, True),
        ("home.example", 0.1, 0.9, True),
        ("bob@mail.home.example", 0.1, 0.95, False),
        ("ANN+lists@home.example", 0.97, 0.97, True),
    ],
)
def test_a_user_comes_before_a_domain_and_that_before_the_site(
    site, user, ham_below, spam_from, is_condemned
):
    cutoffs = site.settings.cutoffs(None, user)
    assert (cutoffs.ham_below, cutoffs.spam_from) == (ham_below, spam_from)
    verdict = site.classify(mail("ham", 98), user=user)
    assert (verdict.label == "spam") == is_condemned
    assert verdict.probability < 0.5
    assert site.explain(mail("ham", 98), user=user).verdict.label == verdict.label


@pytest.mark.parametrize(
    ("sender", "is_condemned"),
    [
        ("Bad <BAD@work2.example>", True),
        ("bad@work2.example (Bad)", True),
        ("anyone@mail.work1.example", True),
        ("boss@work1.example", False),
        ("anyone@both.example", False),
        ("notbad@work2.example", False),
        ("anyone@network1.example", False),
        ('"bad@work2.example" <list@lists.example>', False),
        ('"bad@work2.example" <MAILER-DAEMON>', False),
        ('"<bad@work2.example>" <>', False),
        ("MAILER-DAEMON (bad@work2.example)", False),
        ('"bad@work2.example"', False),
        ("good@work2.example, bad@work2.example", False),
    ],
)
def test_always_spam_goes_by_the_real_address(site, sender, is_condemned):
    message = mail("ham", 98).replace(b"colleague1@work1.example", sender.encode())
    assert (site.classify(message).label == "spam") == is_condemned


def test_always_spam_yields_to_the_users_word_on_that_message(site):
    rescued, left, ann = mail("ham", 98), mail("ham", 195), "ann@home.example"
    site.learn(rescued, "ham", user=ann)
    site.learn(left, "ham", user=ann, inferred=True)
    assert [one.label for one in site.classify_many([rescued, left], user=ann)] == ["ham", "spam"]
    assert site.explain(rescued, user=ann).verdict.label == "ham"
    assert site.classify(rescued, user="bob").label == "spam"
