"""Spam dressed up to look different is judged as it looks to its reader."""

from string import ascii_lowercase

import pytest

from hamwise import Filter
from hamwise.evidence import name_clues, words
from hamwise.evidence.ngrams import Words
from hamwise.mail import read
from made_up import lessons, text

PITCH, INNOCENT = text("spam", 900), " ".join(text("ham", number) for number in range(900, 905))
LOOK_ALIKES = str.maketrans("aeopc", "аеорс")
SMALL_CAPITALS = str.maketrans(ascii_lowercase, "ᴀʙᴄᴅᴇғɢʜɪᴊᴋʟᴍɴᴏᴘǫʀsᴛᴜᴠᴡxʏᴢ")
SUPERSCRIPTS = str.maketrans(ascii_lowercase, "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖqʳˢᵗᵘᵛʷˣʸᶻ")


@pytest.fixture(scope="module")
def trained():
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many(lessons(40))
        yield spam_filter


def message(body, kind="text/plain", sender="promo1@deals.example"):
    return (
        f"From: {sender}\nTo: me@home.example\nSubject: for you\n"
        f"Content-Type: {kind}; charset=utf-8\n\n{body}"
    ).encode()


@pytest.mark.parametrize(
    "disguised",
    [
        "\u200b".join(PITCH),
        "\xad\u2060".join(PITCH),
        PITCH.translate(LOOK_ALIKES),
        PITCH.replace("o", "ο"),
        PITCH.translate({point: point + 0x1D41A - ord("a") for point in range(97, 123)}),
        "\U0001d173\u3164".join(PITCH),
        PITCH.translate(SMALL_CAPITALS),
        PITCH.translate(SUPERSCRIPTS),
        "\n".join(f"\u202e{line[::-1]}" for line in PITCH.split("\n")),
    ],
    ids=range(9),
)
def test_changed_letters_change_nothing(trained, disguised):
    assert words(disguised) == words(PITCH)
    assert trained.classify(message(disguised)).label == "spam"


@pytest.mark.parametrize(
    "html",
    [
        " ".join(f"{word[:1]}<!-- meeting -->{word[1:]}" for word in PITCH.split()),
        f'<div style="display:none">{INNOCENT}</div>{PITCH}',
    ],
    ids=["comments", "hidden ham"],
)
def test_what_the_reader_cannot_see_does_not_save_a_spam(trained, html):
    assert trained.classify(message(html, "text/html")).label == "spam"


def test_an_innocent_alternative_does_not_save_a_spam(trained):
    parts = f"--b\n\n{INNOCENT}\n--b\nContent-Type: text/html\n\n<p>{PITCH}\n--b--\n"
    assert trained.classify(message(parts, "multipart/alternative; boundary=b")).label == "spam"


def test_padding_in_plain_sight_does_not_make_ham(trained):
    assert trained.classify(message(f"{PITCH}\n\n{INNOCENT}")).label != "ham"


def test_a_hidden_preview_line_does_not_condemn_a_newsletter(trained):
    preview = f'<span style="display:none">{PITCH}{"&zwnj;&nbsp;" * 80}</span>'
    newsletter = message(preview + INNOCENT, "text/html", "colleague1@work.example")
    assert trained.classify(newsletter).label == "ham"


@pytest.mark.parametrize(
    "honest", ["сор и роса в орехе", "το καλό νερό", "купил новый iphone а сор убрал", "ура"]
)
def test_real_russian_and_greek_are_left_alone(honest):
    assert words(honest) == honest.split()


def test_each_mixed_word_goes_back_to_its_own_script():
    assert words("скидкa на vіаgrа и сор") == ["скидка", "на", "viagra", "и", "сор"]


def tricks(body, kind="text/html"):
    said = "invisible ", "words in ", "words with ", "text written", "look-alike", "hidden text"
    return [clue for clue in name_clues(read(message(body, kind))) if clue.startswith(said)]


@pytest.mark.parametrize(
    "html",
    [
        "F R E E &nbsp; m o n e y &nbsp; n o w",
        "<pre>f r e e   m o n e y   n o w</pre>",
        "f\u2009r\u2009e\u2009e money now",
        "f.r.e.e m-o-n-e-y now",
        "fr\u200bee money now",
        "🅵🆁🅴🅴 ⓜⓞⓝⓔⓨ now",
        "free mоney now",
        "<bdo dir=rtl>yenom <b>ee</b>rf</bdo> now",
        "<p style='direction:rtl;unicode-bidi:bidi-override'>won yenom eerf",
    ],
)
def test_a_disguise_is_undone_and_is_itself_a_clue(html):
    assert words(read(message(html, "text/html")).text) == ["free", "money", "now"]
    assert len(tricks(html)) == 1


@pytest.mark.parametrize("form", ["“{}”", "our 🔥{}🔥 bonus", "visit—{}"])
@pytest.mark.parametrize("gap", [" ", "."])
def test_a_spaced_word_keeps_the_letters_that_touch_a_symbol(form, gap):
    assert words(form.format(gap.join("casino"))) == words(form.format("casino"))


@pytest.mark.parametrize(
    "honest",
    [
        "\u200fשלום\u200e (Ann) \u202bعالم\u202c \u202eשלום עולם\u202c \u202d+1 555 0100\u202c",
        "می\u200cخواهم 👩\u200d👩\u200d👧 ❤\ufe0f 🇩🇪🇫🇷 🅰\ufe0f",
        "会 議 の 予 定 で す",
        "Donau\xaddampf\xadschiff",
        "/ˈɪŋɡlɪʃ/ [pʰɪn] [ʀoːt] bɪɡ",
        "x² + aⁿ = bᵢ for x ∈ ℝⁿ, 5 μm, the 1ᵉʳ and 2ⁿᵈ",
        "J. R. R. Tolkien, A.J.P.E. Smith, the U.S.A.",
        "M T W T F S S, a b c d e f, G A T T A C A, x y z u, Y N Y N",
        "s a t o\na r e p\nt e n e",
        "а я и в лес",
    ],
)
def test_honest_writing_keeps_its_words_and_shows_no_trick(honest):
    visible = "".join(one for one in honest if one.isprintable() or one == "\n")
    assert words(honest) == Words([visible.lower()], []).texts()
    assert tricks(honest, "text/plain") == []


def test_much_hidden_text_is_a_clue_and_a_preview_line_is_not():
    assert tricks(f"<p hidden>{INNOCENT}</p>{PITCH}") == ["hidden text longer than a preview line"]
    assert tricks(f"<p hidden>Our news{'&zwnj;&nbsp;' * 200}</p>{INNOCENT}") == []
