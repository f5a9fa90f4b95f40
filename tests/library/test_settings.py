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


@pytest.mark.parametrize(
    ("sender", "trusted"),
    [
        ("Aunt <AUNT@family.example>", True),
        ("aunt@family.example (Aunt)", True),
        ("Bank, The <alerts@mail.bank.example>", True),
        ("uncle@family.example", False),
        ("alerts@notbank.example", False),
        ("alerts@bank.example.deals.example", False),
        ('"aunt@family.example" <promo@deals.example>', False),
        ("=?utf-8?q?=3Caunt@family.example=3E?= <promo@deals.example>", False),
        ("aunt@family.example\nAuthentication-Results: mx;\n dmarc=fail (p=none)", False),
    ],
)
def test_listed_senders_are_never_spam_unless_forged(with_settings, sender, trusted):
    message = mail("spam", 98).replace(b"promo0@deals.example", sender.encode())
    listed = 'spam_cutoff = 0.1\nnever_spam = ["aunt@family.example", "bank.example"]'
    verdict = with_settings(listed, message)
    assert verdict.label == ("ham" if trusted else "spam")
    assert ("never_spam" in verdict.reason) == trusted
