"""Which text of an HTML part is shown and which is hidden, and where its links go."""

import pytest

from hamwise.mail import read


def page(html):
    return read(b"Content-Type: text/html; charset=utf-8\n\n" + html.encode())


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("wat<!-- ham -->ch<b></b>e<unknown>s", "watches"),
        ("<p>one \n two<br>three</p><table><tr><td>a<td>b</table>", "one two\nthree\na\nb"),
        ("a<blockquote>b<br> c<p>d</p></blockquote>e", "a\n> b\n> c\n> d\ne"),
        ("<div><blockquote><a href=x>b<br></a></div>e", "> b\ne"),
        ("caf&eacute;&nbsp;&#119;&amp", "café w&"),
        ("<style>p{margin:0}</style><script>var a</script>text", "text"),
        ("<style>never closed <b>text</b>", "never closed text"),
        ("<noscript>wat<!-- ham -->ches</noscript>", "watches"),
        ("<b\n>From here", "From here"),
        ("<b title='a><!--'>wat</b>ches<!---->", "watches"),
        ('<b ="a>watches<b ">', "watches"),
        ("<svg><title/></svg>watches", "watches"),
        ("<script><!--<script></script><p hidden></script>watches", "watches"),
        ("<title>a</title><style>[b]{display:block}</style>watches", "watches"),
    ],
)
def test_text_is_laid_out_as_a_reader_sees_it(html, text):
    assert page(html).text == text


@pytest.mark.parametrize(
    "hiding",
    [
        '<span style="display:none">{}</span>',
        '<span style="DISPLAY : /**/ none !important; display:block">{}</span>',
        '<div style="display:none"><div style="display:block">{}</div></div>',
        '<span style="visibility:hidden">{}</span>',
        '<span style="opacity:0">{}</span>',
        '<span style="font-size:1px">{}</span>',
        '<span style="font:bold 0/0 serif">{}</span>',
        '<div style="max-height:0;overflow:hidden">{}</div>',
        '<div style="position:absolute;left:-9999px">{}</div>',
        '<span style="color:transparent">{}</span>',
        '<span style="color:rgb(254, 255, 250)">{}</span>',
        '<span style="background:#123"><i style="color:#112233">{}</i></span>',
        "<font color=WHITE>{}</font>",
        "<span hidden>{}</span>",
        "<title>{}</title>",
        "<style>.a, .b {{display:none}}</style><span class='x b'>{}</span>",
        "<style>span#a {{font-size:0}}</style><span id=a>{}</span>",
        "<span class=a>{}</span><style>.a {{color:#fff}}</style>",
    ],
)
def test_hidden_text_is_kept_apart_and_splits_no_word(hiding):
    reading = page("wat" + hiding.format("meeting") + "ches")

    assert (reading.text, reading.hidden) == ("watches", "meeting")


@pytest.mark.parametrize(
    "html",
    [
        '<div style="font-size:0"><span style="font-size:14px">{}</span></div>',
        '<div style="visibility:hidden"><b style="visibility:visible">{}</b></div>',
        '<div style="height:0;line-height:0;opacity:0.9">{}</div>',
        "<table bgcolor=navy><tr><td><font color=white>{}</font></table>",
        "<body background=sky.png text=white>{}",
        '<p style="color:#fff;background:#fff url(sky.png)">{}',
        '<p style="color:#fff;background:tomato">{}',
        "<font color=white><a href=x>{}</a></font>",
        "<p hidden><p>{}",
        "<p hidden><b><div>{}",
        "<ul><li hidden><li>{}",
        "<table><tr><td><span hidden></td><td>{}",
        "<img hidden><br style='display:none'>{}",
        "<span hidden>" + "<i>" * 100 + "</span>{}",
        "<style>.a{{display:none}}</style><p class=a style='display:block'>{}",
        "<style>@media print{{.b{{top:0}} .a{{display:none}}}}</style><p class=a>{}",
        "<style media=print>.a{{display:none}}</style><p class=a>{}",
        "<style>.a{{display:none}} body .a{{display:block}}</style><p class=a>{}",
        "<style>body .a{{display:block}} .a{{display:none}}</style><p class=a>{}",
        "<style>.a{{display:none}} [class]{{display:block}}</style><p class=a>{}",
        "<style>.b{{display:none}} .a{{display:block}}</style><p class='a b'>{}",
        "<style>.A{{display:none}}</style><p class=a>{}",
        "<style>.b .a{{display:none}}</style><p class=a>{}",
        "<style>div td{{background:#000}}</style><td style='color:#fff'>{}",
        "<!--[if mso]><style>p{{display:none}}</style><![endif]--><p>{}",
        "<p hidden>{}</p><!--[if mso]><style>p{{display:block}}</style><![endif]-->",
    ],
)
def test_text_that_can_be_seen_is_not_taken_for_hidden(html):
    reading = page(html.format("watches"))

    assert (reading.text, reading.hidden) == ("watches", "")


def test_links_images_and_tags():
    reading = page(
        '<a href="http://evil.\nexample/?a&amp;b">bank<b>.example</b></a>'
        '<img src="http://pictures.example/a.png" alt="Sale\tnow"><a href=/open>to the<br>end'
    )

    assert reading.links.splitlines() == [
        "http://evil.example/?a&b\tbank.example",
        "http://pictures.example/a.png\tSale now",
        "/open\tto the end",
    ]
    assert reading.tags == "a b img a br"


@pytest.mark.parametrize(
    ("condition", "text"),
    [("mso", "a\nb\nc"), ("(gte mso 9)|(IE)", "a\nb\nc"), ("!(mso)", "a\nc"), ("IE", "a\nc")],
)
def test_what_only_outlook_shows_is_shown(condition, text):
    block = "<xml><o:PixelsPerInch>96</o:PixelsPerInch></xml><p>b<p hidden>salt"
    assert page(f"<p>a</p><!--[if {condition}]>{block}<![endif]--><p>c").text == text


def test_a_block_with_no_font_size_still_parts_words():
    cell = "<div style='font-size:0'><b style='font-size:12px'>{}</b></div>"
    assert page(cell.format("a") + cell.format("b")).text == "a\nb"
