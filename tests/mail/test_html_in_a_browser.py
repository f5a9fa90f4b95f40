"""What hamwise takes for shown and for hidden, against the pixels that Chromium draws."""

import base64

import pytest

from browser import chromium
from hamwise.mail import read

WORD, SHUFFLED = "watches", "sehctaw"
WIDTH, HEIGHT, COLUMNS = 400, 130, 8
LEGIBLE_PIXELS = 40

FILL = """([pages, width, height, columns]) => {
    document.body.style = `margin:0;line-height:0;width:${width * columns}px`;
    document.body.replaceChildren(...pages.map(() => document.createElement("iframe")));
    document.querySelectorAll("iframe").forEach((frame, at) => {
        frame.style = `border:0;width:${width}px;height:${height}px`;
        frame.contentDocument.write(pages[at]);
        frame.contentDocument.close();
    });
}"""
COMPARE = """async ([shots, count, width, height, columns]) => {
    const [one, other] = await Promise.all(shots.map(async shot => {
        const bytes = Uint8Array.from(atob(shot), letter => letter.charCodeAt(0));
        const picture = await createImageBitmap(new Blob([bytes]));
        const canvas = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
        canvas.drawImage(picture, 0, 0);
        return canvas;
    }));
    return Array.from({length: count}, (_, at) => {
        const box = [at % columns * width, Math.floor(at / columns) * height, width, height];
        const a = one.getImageData(...box).data, b = other.getImageData(...box).data;
        let pixels = 0;
        for (let i = 0; i < a.length; i += 4)
            pixels += [0, 1, 2].some(channel => Math.abs(a[i + channel] - b[i + channel]) >= 16);
        return pixels;
    });
}"""


def legible(page, forms):
    """A word can be read if the page looks different once its letters are shuffled."""
    sizes, shots = [WIDTH, HEIGHT, COLUMNS], []
    page.set_viewport_size(
        {"width": WIDTH * COLUMNS, "height": HEIGHT * (len(forms) // COLUMNS + 1)}
    )
    for word in WORD, SHUFFLED:
        page.evaluate(FILL, [[form.replace("§", word) for form in forms], *sizes])
        shots.append(base64.b64encode(page.screenshot()).decode())
    return [
        pixels >= LEGIBLE_PIXELS for pixels in page.evaluate(COMPARE, [shots, len(forms), *sizes])
    ]


def is_shown(form):
    return WORD in read(b"Content-Type: text/html\n\n" + form.replace("§", WORD).encode()).text


def styled(tag, styles):
    return [f'<{tag} style="{style}">§</{tag}>' for style in styles.strip().split("\n")]


def under(html, sheets):
    return [f"<style>{sheet}</style>{html}" for sheet in sheets.strip().split("\n")]


NESTED = "<div id=i class='a b'><i></i><p class=x data-k='v w'>§</p></div>"
HIDDEN = [
    *(f"<{tag}>§</{tag}>" for tag in ("template", "details", "dialog", "datalist", "noembed")),
    *(f"<{tag}>§</{tag}>" for tag in ("noframes", "iframe", "video", "audio", "meter", "title")),
    "<details><summary>a</summary><p>§</details>",
    "<details><details open><summary></summary></details>§</details>",
    "<svg><desc>§</desc></svg>",
    "<ruby>a<rp>§</rp></ruby>",
    "<div popover>§</div>",
    "<div style='display:none'/>§",
    "<div style='opacity:.2'><p style='opacity:.2'>§",
    "<div style='font-size:8px'><p style='font-size:10%'>§",
    "<body bgcolor=tomato><font color=#ff6347>§",
    "<table><tr hidden><td>§</table>",
    "<!--[if !mso]>§<![endif]--><!--[if IE]><p>§<![endif]-->",
    "<p class=x>§</p><style>body > .x {display:none}</style>",
    "<style>table > tbody > tr > td {display:none}</style><table><td>§</table>",
    "<style media='only screen'>p {display:none}</style><p>§",
    "<style>.m p {display:none}</style><body class=m><p>§",
    *styled(
        "div",
        r"""
        display:inline-block;width:0;overflow:hidden
        width:1px;height:1px;overflow:hidden
        height:0;overflow-y:hidden
        max-height:0;overflow:clip;padding:0
        position:absolute;clip:rect(0,0,0,0)
        position:absolute;clip:rect(1px 1px 1px 1px)
        clip-path:inset(50%)
        clip-path:inset(0 0 100% 0)
        clip-path:circle(0)
        clip-path:polygon(0 0,0 0,0 0)
        transform:scale(0)
        transform:rotate(3deg) scaleY(0.01)
        -webkit-transform:matrix(0,0,0,0,0,0)
        transform:rotateX(90deg)
        transform:translateX(-9999px)
        scale:0
        zoom:0.01
        filter:opacity(0)
        opacity:0%
        content-visibility:hidden
        text-indent:-9999px
        margin-left:-9999px
        position:fixed;right:200vw
        position:absolute;top:-100em
        font-size:calc(0px)
        font-size:.01in
        d\69 splay:n\one
        color:#ffff
        color:#00000000
        color:rgb(100% 100% 100%)
        color:rgba(255,255,255,.5)
        color:rgb(0 0 0 / 2%)
        color:rgb(254.5,3e2,255)
        color:hsl(0,0%,100%)
        color:hwb(0 100% 0%)
        color:lab(100 0 0)
        color:oklch(100% 0 none)
        color:color(srgb 1 1 1)
        color:color-mix(in srgb, white, snow)
        color:Canvas
        color:mintcream
        color:teal;background:currentcolor
        color:hsl(.5turn 100% 25%);background:teal
        color:lch(54.29 106.84 40.85);background:red
        color:oklab(0.452 -0.032 -0.312);background:blue
        color:gray;background:rgba(0,0,0,.5)
        -webkit-text-fill-color:transparent
        """,
    ),
    *under(
        NESTED,
        """
        div .x {display:none}
        body #i.a.b > p {display:none}
        i + p {display:none}
        i:first-child ~ * {display:none}
        [data-k] {display:none}
        p[data-k~="w"] {display:none}
        :root p:not(.y) {color:white}
        @media screen {.x {display:none}}
        @media all and (min-width:1px) {@media not print {.x {display:none}}}
        @charset "utf-8"; .x {display:none}
        .x {display:none} @media print {.x {display:block}}
        .x {display:none} .other .x {display:block}
        div .x {display:none} .x {display:block}
        .a {height:0} #i {overflow:hidden}
        .x {display:none
        """,
    ),
]
SHOWN = [
    "§",
    "<details open>§</details>",
    "<details><summary>§</summary></details>",
    "<dialog open>§</dialog>",
    "<dialog style='display:block'>§</dialog>",
    "<desc>§</desc>",
    "<svg><desc/><text y=20>§</text></svg>",
    "<svg><g style='display:none'/><text y=20 style='color:white'>§</text></svg>",
    "<svg style='display:none'><p>§",
    "<template><style>p {display:none}</style></template><p>§",
    "<style type=text/less>p {display:none}</style><p>§",
    "<td hidden>§",
    "<head hidden><p>§",
    "<table hidden>§</table>",
    "<table><tr hidden><div>§</div></table>",
    "<table hidden><table><td>§",
    "<table hidden><dl><table>§",
    "<select hidden><select hidden>§",
    "<svg style='display:none'><svg><span>§",
    "<form><form hidden>§",
    "<h1 hidden></h2>§",
    "<button hidden><button>§",
    "<div style='font-size:0'><table><td>§",
    "<div style='color:white'><button>§",
    "<div style='font-size:200px'><p style='margin:0;font-size:10%'>§",
    "<div style='zoom:8'><p style='font-size:2px'>§",
    "<div style='text-indent:-9999px'>a<br>§",
    "<div style='height:0;overflow:hidden'><p style='position:absolute'>§",
    "<div style='position:absolute;left:-999px'><p style='margin-left:999px'>§",
    "<p style='height:50px;background:#000'><p style='position:absolute;top:0;color:#fff'>§",
    "<table><td style='height:0;overflow:hidden'>§",
    "<style>table > tr {display:none}</style><table><tr><td>§",
    "<style>p div {display:none}</style><p><div>§",
    "<style>i + p {display:none}</style><i></i><img><p>§",
    "<style>p:first-child {display:none}</style><br><p>§",
    "<p style='color:#fff'>§</p><body bgcolor=black>",
    "<font color='rgb(255,255,255)'>§",
    "<font color=transparent>§",
    "<body link=red bgcolor=#0000ee><a href=x>§</a>",
    *styled(
        "span",
        """
        transform:scale(0)
        width:0;height:0;overflow:hidden
        text-indent:-9999px
        content-visibility:hidden
        """,
    ),
    *styled(
        "div",
        """
        width:0
        clip:rect(0,0,0,0)
        position:absolute;clip:rect(0,auto,auto,0)
        clip-path:inset(0)
        height:0;overflow:hidden;padding-bottom:50px
        height:0;min-height:50px;overflow:hidden
        transform:scale(-1)
        zoom:0
        left:-9999px
        color:transparent;text-shadow:0 0 0 red
        color:transparent;background:linear-gradient(red,blue);background-clip:text
        color:white;-webkit-text-fill-color:red
        color:white;filter:invert(1)
        color:hsl(0,0%,50%)
        color:rgba(0,0,0,.5)
        font-family:';display:none;'
        dis/**/play:none
        display:none !unimportant
        font:0px
        """,
    ),
    *under(
        NESTED,
        """
        .other .x {display:none}
        body > .x {display:none}
        .x.y {display:none}
        p + p {display:none}
        [data-k=v] {display:none}
        .x:hover {display:none}
        .x::before {display:none}
        .x, :nonsense {display:none}
        .x:not(p) {display:none}
        i {content:"}.x{display:none}"}
        @media (max-width:300px) {.x {display:none}}
        @media (min-width:9999px) {.x {display:none}}
        @media not screen {.x {display:none}}
        @supports (nonsense:1) {.x {display:none}}
        .x {display:none} @media (min-width:350px) {.x {display:block}}
        .x {display:none} p:last-child {display:block}
        .x {display:none} .a p {display:block}
        .x {opacity:0;animation:k 0s forwards} @keyframes k {to {opacity:1}}
        } .x {display:none}
        i {top:0}; .x {display:none}
        .x {display:none} .x {display:block
        .x {display:none} .x {display:block; a {color:red}}
        .x {display:none} .x {a {color:red} display:block}
        .x {display:none; @media screen {display:block}}
        i {.x {display:none}}
        """,
    ),
]


@pytest.fixture(scope="module")
def drawn(needs):
    with chromium(needs("chromium")) as browser:
        forms = HIDDEN + SHOWN
        return dict(zip(forms, legible(browser.new_page(offline=True), forms), strict=True))


@pytest.mark.parametrize("form", HIDDEN + SHOWN, ids=lambda form: " ".join(form.split()))
def test_text_is_shown_just_when_chromium_draws_it(drawn, form):
    assert (drawn[form], is_shown(form)) == (form in SHOWN, form in SHOWN)
