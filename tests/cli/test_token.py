from hamwise import Filter
from hamwise.store.tokens import user_of_token


def test_revoking_heeds_no_case_or_space_and_fails_if_it_ends_nothing(hamwise):
    names = "ann@example.org", "Ann@example.org", "bob@example.org"
    tokens = [hamwise("token", "issue", "--user", name).stdout.strip() for name in names]
    revoke = "token", "revoke", "--user", " ANN@example.org"
    assert hamwise(*revoke).stdout == "Revoked 2 tokens\n"
    assert "has no token" in hamwise(*revoke, status=1).stderr
    with Filter() as spam_filter:
        assert [user_of_token(spam_filter.store, one) for one in tokens] == [
            None,
            None,
            "bob@example.org",
        ]
