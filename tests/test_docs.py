import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import made_up

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
FENCED = re.compile(r"^```\w*\n(.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_within_the_project_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_example_mail_gets_the_labels_that_its_page_promises(hamwise, examples, tmp_path):
    shutil.copytree(examples, tmp_path / "examples")
    [commands] = FENCED.findall((examples / "README.md").read_text("utf-8"))
    _, classified, _ = (
        hamwise(*shlex.split(command)[1:], cwd=tmp_path).stdout for command in commands.splitlines()
    )
    rows = (line.split("\t") for line in classified.splitlines())
    assert {Path(source).stem: label for label, _, source in rows} == {
        "meeting": "ham",
        "weekend": "ham",
        "phishing": "spam",
        "prize": "spam",
    }


def test_every_example_of_the_textbook_runs_as_written(examples, tmp_path):
    shutil.copytree(examples, tmp_path / "examples")
    page = (ROOT / "docs/textbook.md").read_text("utf-8")
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert {kind for kind, _ in blocks} == {"console", "pycon", "sh"}
    environment = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath])
    }
    for kind, block in blocks:
        if kind == "pycon":
            session = doctest.DocTestParser().get_doctest(block, {}, "textbook", None, 0)
            assert not doctest.DocTestRunner().run(session).failed
            continue
        command, shown = block[2:].split("\n", 1) if kind == "console" else (block, None)
        printed = subprocess.check_output(command, shell=True, cwd=tmp_path, env=environment)
        assert shown is None or printed.decode() == shown


def test_the_web_form_example_runs_as_written(hamwise, tmp_path, monkeypatch):
    def form(label, number):
        return {"name": f"{label} {number}", "message": made_up.text(label, number)}

    monkeypatch.chdir(tmp_path)
    rows = (",".join([*form(k, n).values(), k]) for n in range(200) for k in ("ham", "spam"))
    Path("past.csv").write_text("\n".join(["name,message,label", *rows]))
    section = (ROOT / "docs/library.md").read_text("utf-8").partition("## Guarding a web form")[2]
    commands, code = FENCED.findall(section)[:2]
    for command in commands.splitlines():
        hamwise(*shlex.split(command)[1:])
    exec(code, module := {})
    with httpx.Client(transport=httpx.WSGITransport(module["application"])) as client:
        for label, file in ("ham", "inbox.jsonl"), ("spam", "held.jsonl"):
            assert client.post("http://form.example/", data=form(label, 999)).status_code == 200
            assert json.loads(Path(file).read_text()) == form(label, 999)
