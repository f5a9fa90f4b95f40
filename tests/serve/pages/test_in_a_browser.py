"""The review page of `hamwise web`, in headless Chromium."""

import re
from email.header import Header
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from browser import chromium, tls_proxy, web
from daemon import Daemon
from hamwise import Filter
from hamwise.lesson import Lesson
from hamwise.mail import PreparedMessage, identify
from hamwise.percentages import chance
from hamwise.store.tokens import issue_token, revoke_tokens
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
    expect(page.locator("#why")).to_contain_text(told.sentences[0])
    expect(page.locator("#similar li")).to_contain_text(["% alike"] * len(told.similar))
    for side in "spam", "ham":
        listed = page.locator(f"#factors .{side} .what", has_text="“").first.inner_text()
        marked = page.locator(f"#text mark.{side}").all_inner_texts()
        assert set(listed.strip("“”").split()) <= set(marked)
    expect(page.locator("#witnesses")).to_be_hidden()
    page.get_by_text("The exact sums").click()
    expect(page.locator("#witnesses")).to_be_visible()
    expect(page.locator("#witnesses tr")).to_have_count(len(told.parts) + 2)
    assert spam_filter.store.history.label_of(text) is None

    press(page, "s")
    assert spam_filter.store.history.label_of(text) == "spam"
    expect(page.locator("#verdict")).to_contain_text("Learned as spam")


def test_a_dropped_file_is_tried(page):
    click(page, "Try")
    with page.expect_event("load"):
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

    click(page, "Users")
    check(name)
    click(page, name)
    check(name)
    click(page, "Review")
    check(HOSTILE)
    press(page, "o")
    check(f"{HOSTILE} prize lunch 中奖 جائزة")
    press(page, "s")
    check(f"Learned as spam: {HOSTILE}")
    for link in "History", "Lessons":
        click(page, link)
        check(HOSTILE)
    click(page, "Try")
    with page.expect_event("load"):
        page.set_input_files("#file", {"name": "<b>.eml", "mimeType": "text/plain", "buffer": b""})
    check("<b>.eml is empty")


def search(page, words):
    page.get_by_role("searchbox").fill(words)
    press(page, "Enter")


def reorder(page, order):
    with page.expect_event("load"):
        page.get_by_label("Order").select_option(label=order)


def confirm(page, name):
    page.locator("summary", has_text=name).first.click()
    click(page, f"Yes, {name.lower()}", "button")


def test_review_and_the_lessons_are_searched_and_ordered_by_date(page, spam_filter):
    def letter(sender, subject, year):
        return f"From: {sender}\nSubject: {subject}\nDate: 1 May {year} 10:00\n\nhi".encode()

    letters = [letter("a@b.example", "Счёт 2", 2012), letter("Zoë <z@b.example>", "СЧЁТ 1", 2011)]
    letters += [letter("a@b.example", "100% other", 2010)]
    for one in letters:
        spam_filter.classify(one, seen_by="watch", user="seeker")
    spam_filter.store.review_log.flush()
    subjects = page.locator("main .subject")
    page.goto(f"{page.url}review?user=seeker")
    search(page, "счёт")
    reorder(page, "Oldest first")
    expect(subjects).to_have_text(["Счёт 2", "СЧЁТ 1"])
    reorder(page, "Newest first")
    expect(subjects).to_have_text(["СЧЁТ 1", "Счёт 2"])

    spam_filter.learn_many([(one, "ham") for one in letters], user="seeker")
    search(page, "ZOE счёт")
    click(page, "Search the lessons")
    expect(subjects).to_have_text(["СЧЁТ 1"])
    search(page, "")
    reorder(page, "Newest mail first")
    expect(subjects).to_have_text(["Счёт 2", "СЧЁТ 1", "100% other"])
    search(page, "%")
    confirm(page, "Forget")
    expect(page.get_by_role("searchbox")).to_have_value("%")
    expect(page.locator("main")).to_contain_text("No lesson matches")


def test_teaching_keeps_the_place_and_says_the_new_verdict(page, listed, spam_filter, request):
    reorder(page, "Oldest first")
    before, row = ids(page), page.locator("#waiting > li").nth(20)
    # Until a new page's buttons can be hit, Playwright scrolls about to reach them.
    row.get_by_role("button", name="Spam").hover()
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    top = row.bounding_box()["y"]
    with page.expect_event("load"):
        row.get_by_role("button", name="Spam").click()
    assert ids(page) == before[:20] + before[21:]
    assert page.locator(".chosen").bounding_box()["y"] == pytest.approx(top, abs=2)
    [lesson] = spam_filter.store.history.lessons(user=request.node.name)
    now = spam_filter.classify(PreparedMessage(lesson.id, lesson.reading), user=request.node.name)
    said = re.compile(f"verdict is now {now.label}.*from .*% to {chance(now.probability)}", re.S)
    expect(page.get_by_role("status")).to_contain_text(said)

    press(page, "o")
    press(page, "h")
    assert ids(page) == before[:20] + before[22:]
    expect(page.locator(".chosen [name=id]")).to_have_value(before[22])
    expect(page.locator(".chosen")).to_be_in_viewport()


def test_back_and_reload_keep_what_was_tried(page):
    text = "Grüße, the casino agenda"
    click(page, "Try")
    page.fill("#text", text)
    press(page, "Control+Enter")
    page.reload()
    expect(page.locator("div#text")).to_have_text(text)
    press(page, "h")
    page.go_back()
    expect(page.locator("#verdict")).to_contain_text("Learned as ham")
    page.go_back()
    expect(page.locator("textarea")).to_have_value(text)
    page.go_forward()
    expect(page.locator("div#text")).to_have_text(text)
    press(page, "s")
    press(page, "u")
    expect(page.locator("#verdict")).to_contain_text("Learned as ham")


def test_try_reads_a_declared_charset_and_refuses_pictures_and_documents(page):
    click(page, "Try")
    for name, content in ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), ("a", b"%PDF-1.4\n1 0 obj"):
        with page.expect_event("load"):
            page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": content})
        expect(page.get_by_role("alert")).to_contain_text("neither mail nor plain text")
        expect(page.get_by_role("button", name="Spam")).to_have_count(0)
    page.fill("#text", "From: a@b.example\nContent-Type: text/plain; charset=koi8-r\n\nПривет")
    press(page, "Control+Enter")
    expect(page.locator("div#text")).to_have_text("Привет")


def test_a_new_log_says_when_it_began_and_early_mail_gets_its_present_verdict(page, store):
    with Filter(store) as fresh, web(store, "--no-open") as link:
        page.goto(link)
        page.wait_for_url("**/s/*/")
        click(page, "Review")
        expect(page.locator(".empty")).to_contain_text(re.compile(r"log began .*\d:\d\d"))
        fresh.classify(early := mail("ham", 700), seen_by="watch")
        fresh.classify(mail("spam", 700), seen_by="watch")
        fresh.store.review_log.flush()
        page.reload()
        reorder(page, "Newest first")
        expect(page.locator("#waiting .verdict")).to_have_text(["unsure"] * 2)
        press(page, "o")
        expect(page.locator("#verdict h1")).to_have_text("Unsure")
        press(page, "s")
        expect(page.get_by_role("status")).to_contain_text("Learned as spam")
        expect(page.get_by_role("status")).not_to_contain_text("%")
        fresh.learn_many(lessons(30))
        page.reload()
        assert fresh.classify(early).label == "ham"
        expect(page.locator("#waiting .badge")).to_have_text("ham")
        expect(page.locator("#waiting")).to_contain_text("before training")
        page.locator("summary", has_text="Stop and erase").click()
        click(page, "Yes, stop and erase", "button")
        expect(page.locator(".empty")).to_contain_text("The review log is off")


def test_history_says_what_each_run_was_and_when_undo_changed_nothing(page, spam_filter):
    given = enumerate(lessons(2, start=800) + lessons(1, start=802)[:1])
    training = [Lesson(one, label, f"/mail/{label}.mbox:{n}") for n, (one, label) in given]
    spam_filter.learn_many(training, user="hist")
    for label in "ham", "spam", "spam":
        spam_filter.learn("the one subject", label, user="hist")
    page.goto(f"{page.url}history?user=hist")
    known, _, replaced, trained = page.locator("#runs > li").all()
    expect(known).to_contain_text("Nothing changed")
    expect(known.locator("summary")).to_have_count(0)
    expect(trained).to_contain_text(re.compile("3 ham and 2 spam|2 spam and 3 ham"))
    expect(trained).to_contain_text(re.compile(r"/mail/ham\.mbox(?!:)"))
    expect(replaced).to_contain_text("the one subject")
    replaced.locator("summary").click()
    click(page, "Yes, undo", "button")
    expect(page.get_by_role("status")).to_contain_text("Nothing changed")
    confirm(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Undone")


def test_the_operator_sees_whose_mail_it_is_and_acts_for_them(page, spam_filter):
    message, history = (
        mail("spam", 900).replace(b"Subject:", b"Subject: twice"),
        spam_filter.store.history,
    )
    for user in "cat", "dan", "eve":
        spam_filter.classify(message, seen_by="milter", user=user)
    spam_filter.store.review_log.flush()
    click(page, "Review")
    search(page, "twice")
    rows = page.locator("#waiting > li")
    with page.expect_event("load"):
        rows.filter(has_text="for cat").get_by_role("button", name="Spam").click()
    assert [history.label_of(message, user=user) for user in ("cat", "dan", "")] == [
        "spam",
        None,
        None,
    ]
    with page.expect_event("load"):
        rows.filter(has_text="for dan").get_by_role("link").click()
    expect(page.locator("#verdict")).to_contain_text("mail of dan")
    confirm(page, "Forget")
    expect(rows.locator(".whose")).to_have_text(["for eve"])

    click(page, "Users")
    click(page, "eve")
    expect(page.locator("#viewing")).to_contain_text("view of eve")
    click(page, "Review")
    press(page, "o")
    expect(page.locator("#factors")).to_contain_text("“")
    expect(page.locator("#similar")).to_contain_text("taught by")
    expect(page.locator("#text mark.spam").first).to_be_visible()
    click(page, "Leave this view")
    expect(page.locator("#viewing")).to_have_count(0)


def test_every_dead_end_has_a_way_on(page, site, spam_filter):
    home = page.url
    for address in "no/such/page", "teach", "sign-out", "message?id=gone":
        page.goto(home + address)
        click(page, "Go to the overview")
        assert page.url == home
    page.goto(home + "sign-in")
    assert page.url == home
    page.goto(site[1].partition("#")[0] + "sign-in")
    click(page, "Go on from there")
    assert page.url == home

    click(page, "Sign out", "button")
    page.go_back()
    page.get_by_label("Token").fill("wrong")
    click(page, "Sign in", "button")
    page.reload()
    page.get_by_label("Token").fill(issue_token(spam_filter.store, "gone"))
    click(page, "Sign in", "button")
    revoke_tokens(spam_filter.store, "gone")
    click(page, "Review")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    expect(page.get_by_label("Token")).to_be_visible()


def test_behind_a_tls_proxy_that_rewrites_host(browser, store, tmp_path, needs):
    store.mkdir()
    (store / "settings.toml").write_text('[serve]\nhttp_hosts = ["mail.localhost"]\n')
    with (
        Daemon(store, "--http", "0", "--workers", "2") as daemon,
        tls_proxy(needs("nginx"), tmp_path, daemon.port("http")) as port,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        page = context.new_page()

        def sign_in(host):
            page.goto(f"https://{host}:{port}/")
            page.get_by_label("Token").fill(daemon.token)
            click(page, "Sign in", "button")

        sign_in("unlisted.localhost")
        expect(page.locator("pre")).to_contain_text('http_hosts = ["unlisted.localhost"]')
        click(page, "Start again")

        sign_in("mail.localhost")
        home, [cookie] = page.url, context.cookies()
        assert cookie["secure"]
        page.goto(home.rstrip("/"))
        click(page, "Try")
        page.fill("#text", "through the proxy")
        press(page, "Control+Enter")
        press(page, "h")
        expect(page.get_by_role("status")).to_contain_text("Learned as ham")

        click(page, "Sign out", "button")
        context.add_cookies([cookie])
        assert {page.goto(home).status for _ in range(4)} == {401}
