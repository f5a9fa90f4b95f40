"""The review page of `hamwise web`, in headless Chromium."""

from email.header import Header
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from browser import chromium, web
from hamwise import Filter
from hamwise.mail import identify
from hamwise.store.tokens import issue_token
from made_up import lessons, mail
from servers import PATIENCE_SECONDS

HOSTILE = (
    "\"'></title></textarea><script>document.title='owned'</script>"
    "<img src=/planted onerror=alert(1)><a href=/planted>{{7*7}}</a><style>*{display:none}</style>"
)
HOSTILE_MAIL = (
    f"From: {Header(HOSTILE, 'utf-8').encode()} <x@y.example>\n"
    f"Subject: {Header(HOSTILE + chr(0x202E) + 'W' * 300, 'utf-8').encode()}\n"
    f"X-Note: {HOSTILE}\n"
    "Content-Type: multipart/mixed; boundary=b\n\n"
    f"--b\nContent-Type: text/plain; charset=utf-8\n\n{HOSTILE} prize lunch 中奖 جائزة "
    f"{'x' * 900}\n"
    '--b\nContent-Type: text/html\n\n<img src="/planted"><a href="javascript:alert(1)">go</a>\n'
    '--b\nContent-Type: application/pdf; name="<img src=/planted>.pdf"\n\n%PDF\n--b--\n'
).encode()


@pytest.fixture(scope="module")
def browser(needs):
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with chromium(needs("chromium")) as running:
        yield running


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    store = tmp_path_factory.mktemp("browser") / "store"
    with Filter(store) as spam_filter:
        spam_filter.learn_many(lessons(30))
        with web(store, "--no-open") as link:
            yield spam_filter, link


@pytest.fixture
def spam_filter(site):
    return site[0]


@pytest.fixture
def page(browser, site):
    """Signed in by the printed link. It fails the test on any script error or blocked content."""
    page, troubles = browser.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: "planted" in request.url and troubles.append(request.url))
    page.on("console", lambda line: "Security Policy" in line.text and troubles.append(line.text))
    page.goto(site[1])
    page.wait_for_url("**/s/*/")
    yield page
    page.close()
    assert not troubles


def press(page, key):
    with page.expect_event("load"):
        page.keyboard.press(key)


def click(page, name, role="link"):
    with page.expect_event("load"):
        page.get_by_role(role, name=name, exact=True).first.click()


def test_one_key_teaches_the_chosen_message_and_one_undoes_it(page, spam_filter):
    messages = {identify(message): message for message, _ in lessons(2, start=100)}
    list(spam_filter.classify_many(messages.values(), seen_by="watch", user="ann"))
    first, second, third, _ = (
        messages[seen.id] for seen in spam_filter.store.review_log.verdicts("ann")
    )
    page.goto(f"{page.url}review?user=ann")
    rows = page.locator("#waiting > li")

    for key in "jjk":
        page.keyboard.press(key)
    press(page, "s")
    assert spam_filter.store.history.label_of(second, user="ann") == "spam"
    press(page, "h")
    assert spam_filter.store.history.label_of(third, user="ann") == "ham"
    expect(page.get_by_role("status")).to_contain_text("Learned as ham")
    expect(rows).to_have_count(2)

    press(page, "u")
    expect(rows).to_have_count(3)
    labels = [
        spam_filter.store.history.label_of(message, user="ann")
        for message in (first, second, third)
    ]
    assert labels == [None, "spam", None]
    press(page, "o")
    assert identify(third) in page.url


@pytest.fixture
def listed(page, spam_filter, request):
    """Review, for a user of the test's own with more rows than fit. Gives what they have taught."""
    user, messages = request.node.name, [message for message, _ in lessons(20, start=400)]
    list(spam_filter.classify_many(messages, seen_by="watch", user=user))
    spam_filter.store.review_log.flush()
    page.goto(f"{page.url}review?{urlencode({'user': user})}")
    return lambda: [lesson.id for lesson in spam_filter.store.history.lessons(user=user)]


def ids(page):
    return page.locator("#waiting [name=id]").evaluate_all("all => all.map(one => one.value)")


def test_after_going_back_a_key_teaches_the_message_that_was_opened(page, listed):
    opened = ids(page)[30]
    with page.expect_navigation(url="**/message?*"):
        page.locator("#waiting a").nth(30).click()
    page.go_back()
    press(page, "s")
    assert listed() == [opened]


def test_going_back_to_a_message_that_was_taught_leaves_none_chosen(page, listed):
    opened = ids(page)[30]
    with page.expect_navigation(url="**/message?*"):
        page.locator("#waiting a").nth(30).click()
    press(page, "s")
    page.go_back()
    page.go_back()
    expect(page.locator(".chosen")).to_have_count(0)
    page.keyboard.press("h")
    expect(page.locator(".chosen")).to_be_in_viewport()
    assert listed() == [opened]


def test_a_key_shows_a_message_that_is_out_of_sight_before_it_teaches_it(page, listed):
    first = ids(page)[0]
    page.locator("footer").scroll_into_view_if_needed()
    page.keyboard.press("s")
    expect(page.locator(".chosen")).to_be_in_viewport()
    assert listed() == []
    press(page, "s")
    assert listed() == [first]


def test_new_mail_does_not_take_the_place_of_the_next_message(page, listed, spam_filter, request):
    first, second, *_ = ids(page)
    spam_filter.classify("quite unlike the others", seen_by="watch", user=request.node.name)
    spam_filter.store.review_log.flush()
    press(page, "s")
    assert ids(page)[0] != second
    press(page, "s")
    assert listed() == [second, first]


def test_a_double_click_teaches_one_message(page, listed):
    first, second, *_ = ids(page)
    spam = page.get_by_role("button", name="Spam").first
    with page.expect_navigation(url="**/*taught=*"):
        spam.click()
    # As a quick second tap finds the page, however slow this machine is.
    assert spam.evaluate(
        """button => {
            button.style.animationName = "none";
            button.offsetWidth;
            button.style.animationName = "";
            const {x, y} = button.getBoundingClientRect();
            return document.elementFromPoint(x + 9, y + 9) !== button;
        }"""
    )
    spam.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    with page.expect_navigation(url=f"**/*taught={second}*"):
        page.get_by_role("button", name="Ham").first.click()
    assert listed() == [second, first]
    expect(page.get_by_role("status")).to_contain_text("Learned as ham")


def test_pasted_text_is_explained_and_can_be_taught(page, spam_filter):
    text = "winner, claim your casino bonus; agenda and minutes follow"
    click(page, "Try")
    page.fill("#text", text)
    press(page, "Control+Enter")
    expect(page.locator("#text")).to_have_text(text)
    expect(page.locator("#text mark.spam").first).to_be_visible()
    expect(page.locator("#text mark.ham").first).to_be_visible()
    told = spam_filter.explain(text)
    expect(page.locator("#verdict h1")).to_contain_text(told.verdict.label.capitalize())
    expect(page.locator("#witnesses tr")).to_have_count(len(told.parts) + 2)
    assert spam_filter.store.history.label_of(text) is None

    press(page, "s")
    assert spam_filter.store.history.label_of(text) == "spam"
    expect(page.locator("#verdict")).to_contain_text("Learned as spam")


def test_a_dropped_file_is_tried(page):
    click(page, "Try")
    with page.expect_navigation():
        page.evaluate(
            """text => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([text], "saved.eml"));
                document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
            }""",
            mail("spam", 200, "dropped here").decode(),
        )
    expect(page.locator("#text")).to_contain_text("dropped here")


def test_history_undoes_and_forgets_after_asking_even_with_no_script(browser, site, spam_filter):
    spam_filter.learn("to be forgotten", "ham", user="bob")
    spam_filter.learn_many(lessons(2, start=300), user="bob")
    page = browser.new_page(java_script_enabled=False)
    page.goto(site[1].partition("#")[0])
    page.get_by_label("Token").fill(issue_token(spam_filter.store, "bob"))
    click(page, "Sign in", "button")
    click(page, "History")

    page.locator("summary", has_text="Undo").first.click()
    assert spam_filter.store.history.status(user="bob").spams == 2
    click(page, "Yes, undo", "button")
    assert spam_filter.store.history.status(user="bob").spams == 0

    click(page, "to be forgotten")
    page.locator("summary", has_text="Forget").click()
    click(page, "Yes, forget", "button")
    assert not list(spam_filter.store.history.lessons(user="bob"))
    assert "to be forgotten" not in page.content()
    page.close()


def test_hostile_mail_and_names_stay_text_and_fit_a_phone(page, spam_filter):
    page.set_viewport_size({"width": 320, "height": 640})
    name = HOSTILE.replace("planted", "elsewhere")
    spam_filter.classify(HOSTILE_MAIL, seen_by="milter", user=name)
    spam_filter.store.review_log.flush()

    def check(shown):
        page.evaluate("document.querySelectorAll('.more').forEach(one => one.open = true)")
        assert shown in page.inner_text("body")
        assert "\u202e" not in page.content()
        assert page.title().endswith("· hamwise")
        planted = "main :is(script, img, style, iframe), [onerror], a:not([href^='./'])"
        assert page.locator(planted).count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.get_by_label("User").fill(name)
    click(page, "Show", "button")
    check(name)
    click(page, "Review")
    check(HOSTILE)
    press(page, "o")
    check(f"{HOSTILE} prize lunch 中奖 جائزة")
    press(page, "s")
    check(f"Learned as spam: {HOSTILE}")
    for link in "History", "all lessons":
        click(page, link)
        check(HOSTILE)
    click(page, "Try")
    with page.expect_navigation():
        page.set_input_files("#file", {"name": "<b>.eml", "mimeType": "text/plain", "buffer": b""})
    check("<b>.eml is empty")
