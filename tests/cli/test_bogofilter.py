import os
import re
import subprocess
import sys

import pytest

import made_up
from daemon import Daemon
from hamwise import Filter
from mail_on_disk import as_mbox, write_tree

COMMAND = [sys.executable, "-m", "hamwise.cli.bogofilter"]
SPAM, HAM = made_up.mail("spam", 900), made_up.mail("ham", 900)
BOX = as_mbox([HAM, SPAM])


def bogofilter(*arguments, stdin=b"", command=COMMAND, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, **options
    )
    assert b"Traceback" not in done.stderr
    return done


@pytest.fixture(autouse=True)
def in_a_folder_of_mail(tmp_path, monkeypatch):
    monkeypatch.delenv("BOGOFILTER_DIR", raising=False)
    monkeypatch.chdir(tmp_path)
    files = {"spam": SPAM, "ham": HAM, "box": BOX, "mh/1": HAM, "mh/.index": b"x"}
    files |= {"maildir/cur/1": SPAM, "maildir/new/.hidden": b"", "maildir/.Sent/cur/2": HAM}
    write_tree(tmp_path, files)


def test_it_answers_as_the_real_bogofilter_does_from_the_same_folder(needs, tmp_path):
    real = [needs("bogofilter")]
    lessons = {
        flag: as_mbox(made_up.mail(label, n) for n in range(100))
        for flag, label in (("-s", "spam"), ("-n", "ham"))
    }
    for flag, box in lessons.items():
        assert bogofilter("-d", "words", flag, stdin=box, command=real).returncode == 0
    wordlist = {file: file.read_bytes() for file in (tmp_path / "words").iterdir()}
    for flag, box in lessons.items():
        assert bogofilter("-d", "words", flag, stdin=box).returncode == 0
    assert all(file.read_bytes() == content for file, content in wordlist.items())

    def outcome(line, command):
        words, _, name = line.partition("<")
        stdin = (tmp_path / name).read_bytes() if name else b"spam\nham\n"
        done = bogofilter("-d", "words", *words.split(), stdin=stdin, command=command)
        # The two filters' probabilities differ, but not their shapes.
        score = rb"\b[01](\.\d+)?(e-\d+)?(?=\n|,)" if "-T " in line else rb"\b[01]\.\d+(?=\n|, v)"
        shape = rb"P" if "-T " in line else lambda found: b"P%d" % len(found[0])
        return done.returncode, re.sub(score, shape, done.stdout)

    lines = """
        --unicode=yes <spam; <ham; -e <ham; -p -e <spam; -p <ham; -v <spam; -t <ham; -T <spam;
        -TT <ham; -I spam; -T -I ham; -T -b; -v -B spam ham; -T -B mh maildir; -T -M <box;
        -T -M -B box; -M -p <box; -C -l -o 0.9,0.2 -t <spam; -I missing; -s -n <ham; -u -s <ham;
        spam; -c missing <ham; --spam-header-name=X-Mine --spamicity-tags=Yes,No,Maybe -p <spam
    """
    with Daemon(tmp_path / "words"):
        for line in map(str.strip, lines.split(";")):
            assert outcome(line, COMMAND) == outcome(line, real), line


def test_untrained_it_is_unsure_whatever_the_cutoff():
    assert bogofilter("-T", "-o", "0.3", stdin=SPAM).stdout == b"U 0.5\n"
    assert bogofilter(stdin=b"").returncode == 2
    assert bogofilter("-o", "0.9,0", stdin=SPAM).returncode == 1


def test_passing_through_replaces_its_own_header_and_nothing_else(trained, tmp_path):
    original = b"X-Spam-Flag: YES\n" + HAM
    done = bogofilter("-u", "-e", "-p", stdin=b"x-bogosity: Spam,\n forged\n" + original)
    [header] = re.findall(rb"X-Bogosity: .*\n", done.stdout)
    assert done.returncode == 0 and done.stdout.replace(header, b"") == original
    # KMail takes either word in this header for a verdict of spam.
    assert not re.search(rb"(?i)yes|\bspam\b", header)
    assert trained.store.history.label_of(HAM) is None

    assert bogofilter("-p", "-I", "spam", "-O", "spam").returncode == 0
    assert b"\nX-Bogosity: Spam, tests=bogofilter, " in (tmp_path / "spam").read_bytes()


@pytest.mark.parametrize(
    "steps",
    [
        [("--register-spam", "spam"), ("-s", "spam"), ("--register-ham", "ham")],
        [("-N -s -I ham", "spam"), ("-n -S -I ham", "ham"), ("-Ns", "spam"), ("-Sn", "ham")],
        [("-n", "ham"), ("-S", "ham"), ("-N", None), ("-N", None)],
    ],
)
def test_registering_sets_the_label(steps, store):
    with Filter(store) as spam_filter:
        for flags, label in steps:
            assert bogofilter(*flags.split(), stdin=HAM).returncode == 0
            assert spam_filter.store.history.label_of(HAM) == label


def test_registering_takes_mboxes_and_folders_but_not_their_subfolders(store):
    assert bogofilter("-s", "-b", stdin=b"maildir\n").returncode == 0
    with Filter(store) as spam_filter:
        assert [spam_filter.store.history.label_of(message) for message in (SPAM, HAM)] == [
            "spam",
            None,
        ]
        assert bogofilter("-n", "--user", "ann", stdin=BOX).returncode == 0
        assert spam_filter.store.history.status(user="ann").hams == 2
        assert spam_filter.store.history.label_of(SPAM, user="ann") == "ham"


def test_claws_gets_each_answer_before_it_sends_the_next_name(trained):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "-T", "-b"], bufsize=0, **pipes) as process:
        for name, letter in (b"spam", b"S"), (b"gone", b"U"), (b"box", b"HSU"), (b"ham", b"H"):
            process.stdin.write(name + b"\n")
            assert re.fullmatch(rb"%b [%b] [\d.]+\n" % (name, letter), process.stdout.read(9999))
        assert b"gone: No such file" in process.communicate()[1]
    assert process.returncode == 3


@pytest.mark.parametrize(
    "flags", ["--nonsense", "-o high", "-o 0.2,0.9", "-o 0", "-d", "-d spam", "-s -d spam"]
)
def test_a_failure_exits_3_after_reading_all_input(flags):
    command = [*COMMAND, *flags.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(HAM * 3000)
        assert process.communicate()[1].startswith(b"hamwise: ")
    assert process.returncode == 3


@pytest.mark.parametrize("flags", ["-ep --nonsense", "-p -c missing", "--passthrough -o 0.2,0.9"])
def test_a_mistake_in_the_options_gives_the_mail_back(flags):
    done = bogofilter(*flags.split(), stdin=b"X-Bogosity: Spam\n" + HAM)
    assert (done.returncode, done.stdout) == (3, HAM)


def test_a_broken_installation_exits_3_and_gives_the_mail_back(trained, tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('half upgraded')")
    forged = BOX.replace(b"\nSubject:", b"\nX-Bogosity: Spam\nSubject:")
    done = bogofilter("-M", "-p", "-e", stdin=forged, env={**os.environ, "PYTHONPATH": "."})
    assert (done.returncode, done.stdout) == (3, BOX)


def test_settings_come_from_the_environment_and_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("BOGOFILTER_DIR", "from-environment")
    assert b"from-environment\n" in bogofilter("-Q").stdout
    (tmp_path / "cf").write_text("# mine\nbogofilter_dir = ./from-file\nrobx=0.5\nham_cutoff=0.1\n")
    shown = bogofilter("-Q", "-c", "cf", "-o", "0.8").stdout.decode()
    assert "from-file\nham_cutoff = 0.100000\nspam_cutoff = 0.800000\n" in shown
    (tmp_path / "cf").write_text("spam_subject_tag = [SPAM]\n")
    assert b"spam-subject-tag" in bogofilter("-c", "cf").stderr


def test_kmail_can_detect_it():
    done = bogofilter("-V")
    assert done.returncode == 0 and done.stdout.startswith(b"bogofilter version ")
