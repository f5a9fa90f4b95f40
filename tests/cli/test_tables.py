"""CSV and JSON Lines, as spreadsheets and pandas save them."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import made_up
from hamwise import Filter
from hamwise.cli.dispatch import run_command
from hamwise.mail import identify
from hamwise.sources.table_text import TableText
from hamwise.sources.tables import table_in

COLUMNS = "--text-column", "text", "--label-column", "label"
ROWS = [
    ('Déjà vu, a "très" good café;\nsee you à côté', "ham"),
    ("Gagnez 500 € dès aujourd’hui, c’est sûr", "spam"),
    ("long " * 40_000, "ham"),
]


def saved(rows=ROWS, header=("text", "label"), **style):
    csv.writer(out := io.StringIO(), **style).writerows([header, *rows])
    return out.getvalue()


def relabelled(**labels):
    return [(text, labels[label]) for text, label in ROWS]


@pytest.fixture
def run(tmp_path, capsys):
    """In this process, since there are many cases."""

    def run(command, data, *options, status=0):
        (path := tmp_path / "table").write_bytes(data.encode() if isinstance(data, str) else data)
        assert run_command([command, str(path), "--jobs=1", *options]) == status
        return capsys.readouterr()

    return run


def learned():
    with Filter() as spam_filter:
        return {one.id: one.label for one in spam_filter.store.history.lessons()}


FORMS = {
    "plain": saved(lineterminator="\n"),
    "BOM": saved().encode("utf-8-sig"),
    "UTF-16 with tabs": saved(delimiter="\t").encode("utf-16"),
    "code page with semicolons": saved(delimiter=";").encode("cp1252"),
    "sep line": "sep=^\r\n" + saved(delimiter="^"),
    "title and blank rows": "Table 1\r\n,\r\n" + saved() + "\r\n,\r\n",
    "two files joined": saved(ROWS[:1]) + saved(ROWS[1:]),
    "padded": saved(relabelled(ham=" Ham", spam="SPAM "), (" Text", "LABEL ")),
    "gzip": gzip.compress(saved().encode()),
    "JSON Lines with keys in both cases": "\n".join(
        json.dumps({"text" if k == "ham" else "TEXT": t, "label": k}) for t, k in ROWS
    ),
    "JSON Lines": "\n\n".join(json.dumps({"Text": t, "label": k}) for t, k in ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_teaches_the_same(run, form):
    run("train", FORMS[form], *COLUMNS)
    assert learned() == {identify(text): label for text, label in ROWS}


def test_tabs_with_bare_quotes_keep_their_rows(run):
    rows = {'"Hello there': "ham", 'win big"': "spam", '"Oh" she said': "ham"}
    data = "".join(f"{label}\t{text}\n" for text, label in rows.items())
    run("train", data, "--no-header", "--text-column=2", "--label-column=1")
    assert learned() == {identify(text): label for text, label in rows.items()}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("text,label\na,ham\nb,2\n", "row 3: the label '2' is neither"),
        ("text,label\na,1\nb,0\n", "row 2: the label '1' could mean spam or ham"),
        ("label,text\nham,a\nham,b, c\n", "row 3: it has 3 cells"),
        ('label,text\nham,"a\nspam,b\n', "row 2: a quoted cell does not end"),
        ("body,label\na,ham\n", "no column 'text'; it has 'body', 'label'"),
        ("text,text,label\na,b,ham\n", "2 columns called 'text'"),
        ("text,label\né,ham\n".encode() + b"\xe9 a,ham\n", "line 3: the text is not utf-8"),
        ('{"text": "a", "label": 0}\n{"text": "b', "row 2: this is not a whole JSON object"),
        ('[{"text": "a", "label": 0}]', "a JSON array"),
        (b"PK\3\4", "save the sheet as CSV"),
        (FORMS["gzip"][:-9], "damaged or cut short"),
        ("", "is empty"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_fault_is_named_and_nothing_is_learned(run, data, cause):
    assert cause in run("train", data, *COLUMNS, status=1).err
    assert not learned()


def test_skipped_rows_are_counted(run):
    said = run("train", "text,label\na,ham\nb,\n,spam\nc\n", *COLUMNS).err
    assert "2 rows with no label (the first is row 3)" in said
    assert "1 row with no text (row 4)" in said


@pytest.mark.parametrize(
    ("column", "ham", "spam", "options"),
    [
        ("Is_Spam", "0.0", "1", []),
        ("spam", False, True, []),
        ("good", "1", "0", ["--ham-label=1"]),
        ("spam", "Yes", "No", ["--spam-label=no"]),
        ("label", "1", "2", ["--ham-label=1", "--spam-label=2"]),
    ],
)
def test_yes_and_no_mean_what_the_column_or_an_option_says(run, column, ham, spam, options):
    data = "\n".join(json.dumps({"text": t, column: k}) for t, k in (("a", ham), ("b", spam)))
    run("train", data, "--text-column=text", f"--label-column={column}", *options)
    assert learned() == {identify("a"): "ham", identify("b"): "spam"}


def test_among_more_than_two_values_none_is_implied(run):
    options = *COLUMNS, "--ham-label=1", "--ham-label=2"
    assert "'0' could mean" in run("train", "text,label\na,1\nb,0\n", *options, status=1).err


def test_classify_keeps_the_table_and_adds_the_verdicts_of_its_fields(hamwise, trained):
    rows = [["-5", "Ann", "lunch,\nthen"], ["", "", ""], ["2", "=cmd()", " @x"], ["3", "", ""]]
    data = saved(rows, ("n", "name", "hamwise_label"), delimiter=";").encode("utf-16")
    out = hamwise(
        "classify", "--text-column=name", "--text-column=hamwise_label", stdin=data
    ).stdout
    header, *written = csv.reader(io.StringIO(out), delimiter=";")
    assert header[:4] == ["\ufeffn", "name", "hamwise_label", "hamwise2_label"]
    assert [row[:3] for row in written] == [*rows[:2], ["2", "'=cmd()", "' @x"], rows[3]]
    verdict = trained.classify({"name": "Ann", "hamwise_label": "lunch,\nthen"})
    assert written[0][3:] == [verdict.label, f"{verdict.probability:.6f}", verdict.reason]
    assert written[1][3:] == ["", "", ""]


def test_a_column_of_categories_comes_back_as_one(hamwise):
    kinds = {
        "Billing": "invoice refund",
        "billing ": "invoice due",
        "=a": "crash bug",
        "spam": "win",
    }
    rows = [(f"{text} {n}", kind) for kind, text in kinds.items() for n in range(8)]
    hamwise("train", "-", "--text-column=text", "--category-column=label", stdin=saved(rows))
    assert sorted(learned().values()) == ["ham"] * 24 + ["spam"] * 8
    lines = '{"id": 1.50, "text": "invoice refund"}\n{}\n'
    first, _ = hamwise("classify", "--text-column=text", stdin=lines).stdout.splitlines()
    assert first.startswith('{"id": 1.50,') and json.loads(first)["hamwise_category"] == "Billing"
    assert ",'=a," in hamwise("classify", "--text-column=text", stdin="text\ncrash bug").stdout


def test_evaluate_measures_a_table(run):
    rows = [(message.decode(), label) for message, label in made_up.lessons(40)]
    figures = json.loads(run("evaluate", saved(rows), *COLUMNS, "--json").out)
    assert figures["hams"] and figures["hams"] + figures["spams"] + figures["too_early"] == 80


CELLS = st.text('ab ,;\t"\n|é', min_size=1).filter(str.strip)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t|"))
def test_what_was_written_is_read(tmp_path_factory, rows, delimiter):
    # With one tab on every line, a cell that spans lines can also be read as two unquoted rows.
    lines = saved(rows, delimiter=delimiter).splitlines()
    assume(len(lines) == len(rows) + 1 or any(one.count("\t") != 1 for one in lines if one.strip()))
    with open(tmp_path_factory.getbasetemp() / "written.csv", "w+b", buffering=0) as file:
        file.write(saved(rows, delimiter=delimiter).encode())
        table = table_in(TableText("written.csv", file, None), ["text", "label"], None, True)
        assert [tuple(row.asked) for row in table.rows()][1:] == rows
