"""A relay in front of the test Dovecot, to record commands, step in, or hide abilities."""

import re
import select
import socket
import socketserver
import ssl
import threading
from contextlib import suppress

_GMAIL_NUMBER, _DOVECOT_NUMBER = b"X-GM-MSGID", b"X-GUID"


class Relay(socketserver.ThreadingTCPServer):
    """`on_command(line)` runs before Dovecot has the line, and hangs up by returning True.

    It may instead return text, which the relay then gives as the server's refusal.
    With `as_gmail`, Dovecot's own name for a message, which a copy keeps, stands in for Gmail's.
    """

    daemon_threads = True

    def __init__(self, dovecot, *, without=(), as_gmail=False, tls=True):
        super().__init__(("127.0.0.1", 0), _Session)
        self.dovecot, self.without, self.as_gmail, self.tls = dovecot, without, as_gmail, tls
        self.port = self.server_address[1]
        self.commands = []
        self.on_command = lambda line: False
        self.on_answer = lambda data: data

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def sent(self, pattern):
        return [line for line in self.commands if re.search(pattern, line)]

    def downloads(self):
        """How many messages have been asked for."""
        return sum(line.count(",") + 1 for line in self.sent("BODY"))

    def answer(self, data):
        if b"CAPABILITY" in data:
            for ability in self.without:
                data = re.sub(rb" %s\b" % ability.encode(), b"", data)
            if self.as_gmail:
                data = data.replace(b"IMAP4rev1", b"IMAP4rev1 X-GM-EXT-1")
        return self.on_answer(data.replace(_DOVECOT_NUMBER, _GMAIL_NUMBER))


class _Session(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), socket.create_connection(("127.0.0.1", relay.dovecot.port)) as up:
            up.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if relay.tls:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(relay.dovecot.certificate, relay.dovecot.root / "key.pem")
                client = context.wrap_socket(client, server_side=True)
            with client:
                self._pass_on(relay, client, up)

    def _pass_on(self, relay, client, up):
        unfinished = b""
        while True:
            ready = select.select([client, up], [], [])[0][0]
            if not (data := ready.recv(2**20)):
                return
            if ready is up:
                client.sendall(answer := relay.answer(data))
                if answer.startswith(b"* BYE") and not data.startswith(b"* BYE"):
                    return
                continue
            *lines, unfinished = (unfinished + data).split(b"\r\n")
            for line in lines:
                relay.commands.append(line.decode())
                if isinstance(outcome := relay.on_command(line.decode()), str):
                    client.sendall(b"%s %s\r\n" % (line.split()[0], outcome.encode()))
                elif outcome:
                    return
                else:
                    up.sendall(line.replace(_GMAIL_NUMBER, _DOVECOT_NUMBER) + b"\r\n")
