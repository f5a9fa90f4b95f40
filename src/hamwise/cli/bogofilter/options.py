"""Bogofilter's flags, and the same settings in a file given with -c."""

import os
from getopt import GetoptError, gnu_getopt

from hamwise.errors import InputError

HELP = """\
usage: hamwise-bogofilter [options] < message

Bogofilter's command line, answered by hamwise.
Exit status: 0 spam, 1 ham, 2 unsure, 3 error. Learning exits 0.

  -s, -n      learn as spam, as ham (-Ns and -Sn do the same)
  -S, -N      forget, if it was learned as spam, as ham
  -p          write the message with an X-Bogosity header; -O FILE writes it there
  -e          exit 0 whatever the verdict
  -u          accepted, but hamwise never learns its own verdict
  -I FILE     read this, not standard input
  -M          each input is an mbox
  -B PATH...  read these files and folders; -b reads their names from standard input
  -v -t -T -TT  print the verdict: the header line, S 1.000000, S 1, or the probability
  -o SPAM,HAM the cut-offs
  -d DIR      the store (default: $BOGOFILTER_DIR, else hamwise's usual one)
  -c FILE     read settings from this file; no other is read
  --user NAME whose lessons and verdicts
  -Q, -V, -h  show the settings in force, the version, this help
"""
USUAL_HEADER = "X-Bogosity"

_LETTERS = "bBc:Cd:DeE:hHI:k:lL:m:MnNo:O:pqQsStTuUvVx:y:"
_LONG_FORMS = {
    "bogofilter-dir=": "-d",
    "classify-files": "-B",
    "classify-mbox": "-M",
    "classify-stdin": "-b",
    "config-file=": "-c",
    "fixed-terse-format": "-T",
    "ham-true": "-e",
    "help": "-h",
    "input-file=": "-I",
    "output-file=": "-O",
    "passthrough": "-p",
    "query": "-Q",
    "register-ham": "-n",
    "register-spam": "-s",
    "terse": "-t",
    "unregister-nonspam": "-N",
    "unregister-spam": "-S",
    "update-as-scored": "-u",
    "verbosity": "-v",
    "version": "-V",
}
_ONLY_LONG = "ham-cutoff= spam-cutoff= spam-header-name= spamicity-tags= user="
# These tune bogofilter's own arithmetic, database and logs, and mean nothing here.
_IGNORED = """
    block-on-subnets= charset-default= db-cachesize= db-log-autoremove= db-transaction=
    debug-flags= debug-to-stdout log-header-format= log-update-format= max-multi-token-len=
    max-token-len= min-dev= min-token-len= multi-token-count= no-config-file no-header-tags ns-esf=
    quiet replace-nonascii-characters= report-unsure robs= robx= sp-esf= stats-in-header=
    syslog-tag= thresh-update= timestamp= timestamp-date= token-count= token-count-max=
    token-count-min= unicode= use-syslog user-config-file=
"""
_LONG = [*_LONG_FORMS, *_ONLY_LONG.split(), *_IGNORED.split()]
_AS_LETTER = {f"--{name.removesuffix('=')}": letter for name, letter in _LONG_FORMS.items()}
_CONFLICTS = ("sn", "sS", "nN", "SN", "us", "un", "uS", "uN", "bB")


class Options:
    def __init__(self, arguments: list[str]) -> None:
        given, self.paths = _parse(arguments)
        from_files = [pair for flag, path in given if flag == "-c" for pair in _read(path)]
        self._flags = [flag for flag, _ in given]
        values = dict(_with_cutoffs_apart(from_files + given))
        for first, second in map(tuple, _CONFLICTS):
            if self.has(first) and self.has(second):
                raise InputError(f"-{first} and -{second} cannot be used together")
        if self.paths and not self.has("B"):
            raise InputError(f"{self.paths[0]!r} is not an option; name files with -I or -B")
        self.store = values.get("-d") or os.environ.get("BOGOFILTER_DIR")
        self.user = values.get("--user", "")
        self.input_file = values.get("-I")
        self.output_file = values.get("-O") if self.has("p") else None
        self.spam_cutoff = _cutoff(values.get("--spam-cutoff"))
        self.ham_cutoff = _cutoff(values.get("--ham-cutoff"))
        if (self.ham_cutoff or 0) > (self.spam_cutoff or 1):
            raise InputError("the ham cut-off is above the spam cut-off; the order is -o SPAM,HAM")
        self.header_name = _word(values.get("--spam-header-name", USUAL_HEADER))
        tags = [*map(_word, values.get("--spamicity-tags", "Spam,Ham,Unsure").split(","))]
        if len(tags) not in (2, 3):
            raise InputError("spamicity-tags needs the words for spam, ham and, if wanted, unsure")
        self.tags = {"spam": tags[0], "ham": tags[1], "unsure": tags[-1]}

    def has(self, letters: str) -> int:
        """How many times any of these flags was given."""
        return sum(self._flags.count(f"-{letter}") for letter in letters)


def may_pass_through(arguments: list[str]) -> bool:
    """Whether -p seems to be among arguments that may not parse."""
    return any(
        word.startswith("--pass") or (word[:1] == "-" and word[1:].isalpha() and "p" in word)
        for word in arguments
    )


def _parse(arguments: list[str], place: str = "") -> tuple[list[tuple[str, str]], list[str]]:
    try:
        pairs, paths = gnu_getopt(arguments, _LETTERS, _LONG)
    except GetoptError as error:
        raise InputError(f"{place}{error}; `hamwise-bogofilter -h` lists the options") from error
    return [(_AS_LETTER.get(flag, flag), value) for flag, value in pairs], paths


def _read(path: str) -> list[tuple[str, str]]:
    """Each `some_name = value` line stands for --some-name=value."""
    settings = []
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        for line in file:
            name, _, value = line.partition("#")[0].partition("=")
            if name := name.strip().lower().replace("_", "-"):
                settings.append(f"--{name}={value.strip()}")
    return _parse(settings, f"{path}: ")[0]


def _with_cutoffs_apart(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    apart = []
    for flag, value in pairs:
        if flag == "-o":
            spam, _, ham = value.partition(",")
            apart += [pair for pair in [("--spam-cutoff", spam), ("--ham-cutoff", ham)] if pair[1]]
        else:
            apart.append((flag, value))
    return apart


def _cutoff(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        if 0 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise InputError(f"the cut-off {text!r} is not a number from 0 to 1")


def _word(text: str) -> str:
    word = text.strip()
    if not (word.isascii() and word.replace("-", "").replace("_", "").isalnum()):
        raise InputError(f"{text!r} cannot go into a header; use letters, digits and hyphens")
    return word
