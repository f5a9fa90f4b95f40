"""How each peer is set up, taught and asked. A higher score is always more like spam."""

import http.client
import json
import os
import re
import shutil
import socket
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpora import Message
from benchmarks.peers.peer import Command, Peer, Scripted, run

SUPPORT = Path(__file__).resolve().parent / "support"


class Bogofilter(Peer):
    """Built-in defaults (-C ignores configuration files), with the store it was built for."""

    ham_below, spam_from = 0.45, 0.99

    def bulk(self, flag: str, messages: Sequence[Message]) -> str:
        names = "".join(f"{message.path}\n" for message in messages).encode()
        return run(["bogofilter", "-C", "-d", self.store, "-b", flag], names, ok=(0, 1, 2))

    def score(self, message: Message) -> float:
        if not any(self.store.iterdir()):
            return 0.52  # no word list yet: the score of an unknown word
        return self.score_all([message])[0]

    def score_all(self, messages: Sequence[Message]) -> list[float]:
        rows = (line.rsplit(None, 1) for line in self.bulk("-TT", messages).splitlines())
        scores = {name: float(score) for name, score in rows}
        return [scores[str(message.path)] for message in messages]

    def train_all(self, messages: Sequence[Message]) -> None:
        for label, flag in ("ham", "-n"), ("spam", "-s"):
            if chosen := [message for message in messages if message.label == label]:
                self.bulk(flag, chosen)


class SpamProbe(Peer):
    """Built-in defaults; -M only says that a file is one message."""

    ham_below = spam_from = 0.6

    def start(self) -> None:
        self.base: Command = ["spamprobe", "-c", "-M", "-d", self.store]
        run([*self.base, "create-db"])

    def bulk(self, action: str, messages: Sequence[Message]) -> str:
        paths = [message.path for message in messages]
        chunks = (paths[i : i + 10_000] for i in range(0, len(paths), 10_000))
        return "".join(run([*self.base, action, *chunk]) for chunk in chunks)

    def score(self, message: Message) -> float:
        if reply := self.bulk("score", [message]).split():
            return float(reply[1])
        self.notes["no score"] += 1
        return 0.5

    def score_all(self, messages: Sequence[Message]) -> list[float]:
        lines = self.bulk("score", messages).splitlines()
        if len(lines) != len(messages):  # replies are unnamed, so cannot be paired
            return super().score_all(messages)
        return [float(line.split()[1]) for line in lines]

    def train_all(self, messages: Sequence[Message]) -> None:
        for label, action in ("ham", "good"), ("spam", "spam"):
            self.bulk(action, [message for message in messages if message.label == label])


class Crm114(Scripted):
    """The shipped mailfilter.cf settings (see support/filter.crm); score is -pR."""

    ham_below, spam_from = -5.0, 5.0

    def start(self) -> None:
        for name in "ham.css", "spam.css":
            run(["cssutil", "-b", "-r", self.store / name])
        self.launch(["crm", SUPPORT / "filter.crm"])

    def score(self, message: Message) -> float:
        return -self.number(message, neutral=0.0)


class SpamAssassin(Scripted):
    """Only the Bayes rules. Verdicts follow their bands: BAYES_50 is unsure."""

    ham_below, spam_from = 0.4, 0.6
    shipped = Path("/usr/share/spamassassin")

    def start(self) -> None:
        self.rules, self.site = self.home / "rules", self.home / "site"
        self.rules.mkdir()
        self.site.mkdir()
        for name in "20_aux_tlds.cf", "23_bayes.cf", "60_bayes_stopwords.cf":
            text = (self.shipped / name).read_bytes()
            (self.rules / name).write_bytes(re.sub(rb"(?m)^require_version.*", b"", text))
        active = (self.shipped / "72_active.cf").read_text("latin-1")
        ignored = re.findall(r"(?m)^\s*(bayes_ignore_header .*)", active)
        (self.site / "init.pre").write_text(
            "loadplugin Mail::SpamAssassin::Plugin::Check\n"
            "loadplugin Mail::SpamAssassin::Plugin::Bayes\n"
        )
        settings = [
            f"bayes_path {self.store}/bayes",
            "dns_available no",
            "dns_server 127.0.0.1",
            "bayes_auto_learn 0",
            "bayes_auto_expire 0",  # expiry follows the clock, which a replay distorts
            "bayes_min_ham_num 1",  # both default to 200
            "bayes_min_spam_num 1",
        ]
        (self.site / "local.cf").write_text("\n".join([*settings, *ignored, ""]))
        self.launch(["perl", SUPPORT / "bayes.pl", self.rules, self.site, self.home])

    def score(self, message: Message) -> float:
        return self.number(message, neutral=0.5)

    def train_all(self, messages: Sequence[Message]) -> None:
        self.ask("hold", self.store)
        super().train_all(messages)
        self.ask("release", self.store)

    def serve(self) -> None:
        """Start spamd, for `commands`."""
        self.socket = self.home / "spamd.sock"
        spamd = shutil.which("spamd") or "/usr/sbin/spamd"
        options = ["-L", "-x", "-m1", "--max-conn-per-child=1000000", "--syslog=null"]
        places = [f"--configpath={self.rules}", f"--siteconfigpath={self.site}"]
        self.daemon([spamd, *options, *places, f"--socketpath={self.socket}"], self.socket)

    def commands(self) -> dict[str, Command]:
        """Those that classify one message from standard input."""
        places: Command = ["-C", self.rules, f"--siteconfigpath={self.site}", "-p", os.devnull]
        return {
            "spamc": ["spamc", "-x", "-y", "-U", self.socket],
            "spamassassin": ["spamassassin", "-L", "-x", *places],
        }


class Rspamd(Peer):
    """Only the Bayes classifier (see support/rspamd.conf), on a private Redis.

    The cut-offs are those at which rspamd adds BAYES_HAM or BAYES_SPAM.
    """

    ham_below, spam_from = 0.45, 0.55

    def start(self) -> None:
        self.socket, self.redis = self.home / "rspamd.sock", self.home / "redis.sock"
        for name in "rspamd.conf", "rspamd.lua":
            text = (SUPPORT / name).read_text()
            (self.home / name).write_text(text.replace("@HOME@", str(self.home)))
        listen: Command = ["--port", "0", "--unixsocket", self.redis]
        self.daemon(["redis-server", *listen, "--save", "", "--dir", self.store], self.redis)
        config: Command = ["-c", self.home / "rspamd.conf", f"--var=DBDIR={self.home}"]
        self.daemon(["rspamd", "-f", *config], self.socket)
        self.post("/ping", b"")  # returns once the worker is up

    def post(self, route: str, body: bytes) -> tuple[int, bytes]:
        link = http.client.HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as link.sock:
            link.sock.connect(str(self.socket))
            link.request("POST", route, body)
            reply = link.getresponse()
            return reply.status, reply.read()

    def score(self, message: Message) -> float:
        _, body = self.post("/checkv2", message.path.read_bytes())
        symbols = json.loads(body.decode(errors="replace"), strict=False).get("symbols", {})
        if "BAYES_PROB" in symbols:
            return float(symbols["BAYES_PROB"]["options"][0])
        self.notes["no score"] += 1
        return 0.5

    def train(self, message: Message) -> None:
        status, body = self.post(f"/learn{message.label}", message.path.read_bytes())
        if status != 200:
            reason = re.sub(r"<.*>|\d+", "", body.decode("latin-1"))
            self.notes[f"not learned ({status} {reason})"] += 1


class ScikitLearn(Peer):
    """For plain text, batch mode only: TF-IDF on character 2- to 5-grams and a linear SVM."""

    ham_below = spam_from = 0.0

    def start(self) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        self.model = make_pipeline(grams, LinearSVC())

    def texts(self, messages: Sequence[Message]) -> list[str]:
        return [message.path.read_text(errors="replace") for message in messages]

    def train(self, message: Message) -> None:
        raise NotImplementedError("it learns only once, from all its messages")

    def train_all(self, messages: Sequence[Message]) -> None:
        self.model.fit(self.texts(messages), [message.label == "spam" for message in messages])

    def score_all(self, messages: Sequence[Message]) -> list[float]:
        return [float(score) for score in self.model.decision_function(self.texts(messages))]
