"""A real `hamwise serve` for tests, and the smallest clients of its protocols."""

import re
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from hamwise import Filter
from hamwise.client.address import parse_address
from made_up import lessons
from servers import PATIENCE_SECONDS, eventually


def trained(store, settings=""):
    """Too many lessons for one more to bring on a refit, which would move scores mid-test."""
    with Filter(store) as spam_filter:
        spam_filter.learn_many(lessons(110))
    (store / "settings.toml").write_text(settings)
    return store


def patched(code):
    """The real command, after code that plants a fault or lowers a limit."""
    return sys.executable, "-c", f"{code}\nfrom hamwise.cli.main import main\nexit(main())"


class Daemon:
    """Ready on entry. One worker unless the options say otherwise; port 0 is any free one."""

    def __init__(self, store, *options, command=(sys.executable, "-m", "hamwise"), **popen):
        self.store = Path(store)
        self._command = [*command, "serve", "--store", str(store), "--workers", "1"]
        self._command += map(str, options)
        self._popen = popen

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile("ab")
        self.process = subprocess.Popen(self._command, stderr=self._log, **self._popen)
        try:
            eventually(lambda: "hamwise: ready" in self.log or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.__exit__()
            raise
        said = (line.split(" ", 3) for line in self.log.splitlines())
        self.listeners = {words[1]: words[3] for words in said if words[2:3] == ["on"]}
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(PATIENCE_SECONDS)
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def logged(self, count):
        """The fields of each message's line, once there are that many."""

        def lines():
            found = re.findall(r"(?m)^hamwise: (\w+): (queue=.*)\n", self.log)
            return found if len(found) >= count else None

        return [
            {"protocol": protocol, **dict(field.split("=") for field in fields.split(" "))}
            for protocol, fields in eventually(lines)
        ]

    def reload(self, settings):
        """Returns the log's line about it."""
        said = re.compile(r"the settings were (?:not )?reloaded.*")
        before = len(said.findall(self.log))
        (self.store / "settings.toml").write_text(settings)
        self.process.send_signal(signal.SIGHUP)
        return eventually(lambda: said.findall(self.log)[before:])[0]

    @property
    def token(self):
        return (self.store / "token").read_text().strip()

    def port(self, protocol):
        return parse_address(self.listeners[protocol])[1]

    def connect(self, protocol):
        place = parse_address(self.listeners[protocol])
        if isinstance(place, tuple):
            return socket.create_connection(place, timeout=PATIENCE_SECONDS)
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(PATIENCE_SECONDS)
        link.connect(place)
        return link

    def exchange(self, protocol, request):
        """Send it all and read to the end."""
        with self.connect(protocol) as link:
            link.sendall(request)
            if protocol not in ("http", "rspamd"):
                link.shutdown(socket.SHUT_WR)
            return link.makefile("rb").read()

    def http_client(self, token=None, path="", **options):
        return httpx.Client(
            base_url=f"http://{self.listeners['http']}/{path}",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
            **options,
        )

    def metrics(self):
        text = self.exchange("http", b"GET /metrics HTTP/1.0\r\n\r\n").decode()
        return {name: float(value) for name, value in re.findall(r"(?m)^hamwise_(\S+) (.+)", text)}

    def workers(self):
        children = ["pgrep", "-P", str(self.process.pid)]
        return {int(pid) for pid in subprocess.run(children, capture_output=True).stdout.split()}


def spamd_request(verb, message, *headers, version="1.5"):
    lines = [f"{verb} SPAMC/{version}", f"Content-length: {len(message)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + message


def rspamd_request(message, *headers, route="/checkv2"):
    lines = [f"POST {route} HTTP/1.0", f"Content-Length: {len(message)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + message


def packet(command, data=b""):
    return struct.pack("!I", len(data) + 1) + command + data


MILTER_OFFER = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))


def milter_message(message, recipients=(b"me@home.example",), login=b""):
    """What Postfix sends for one message, once the milter has asked to answer only its end."""
    head, _, body = message.replace(b"\r\n", b"\n").partition(b"\n\n")
    packets = [
        packet(b"D", b"Mi\0QUEUE1\0{auth_authen}\0%b\0" % login),
        packet(b"M", b"<sender@example.org>\0"),
        *(packet(b"R", b"<%b>\0" % recipient) for recipient in recipients),
    ]
    for field in re.split(rb"\n(?![ \t])", head.replace(b"\0", b"")):
        packets.append(packet(b"L", b"%b\0%b\0" % field.partition(b":")[::2]))
    body = body.replace(b"\n", b"\r\n")
    packets += (packet(b"B", body[start : start + 65535]) for start in range(0, len(body), 65535))
    return b"".join([*packets, packet(b"E")])


def milter_reply(stream):
    """The packets up to the one that ends a reply, as (command, data)."""
    packets = []
    while not packets or packets[-1][0] in b"im":
        if not (size := stream.read(4)):
            raise ConnectionResetError
        data = stream.read(int.from_bytes(size))
        packets.append((data[:1], data[1:]))
    return packets
