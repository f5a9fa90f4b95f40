"""From an IMAP address and a secret to a connection that is logged in."""

import ipaddress
import re
import socket
import ssl
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient, SocketTimeout
from imapclient.exceptions import LoginError

from hamwise.errors import InputError
from hamwise.settings.watch import WatchedAccount
from hamwise.watch.imap.providers import host_for, provider_at, raise_if_throttled
from hamwise.watch.mailbox import MailboxError, UnreachableError

_PORTS = {"imaps": 993, "imap": 143}
_TIMEOUT = SocketTimeout(connect=20, read=120)
# RFC 5530's codes for trouble on the server's side, and providers' words for it. They say nothing
# of the password.
_SERVER_TROUBLE = re.compile(
    r"\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]|Too many (\w+ )?(connections|sessions)"
    r"|exceeded command or bandwidth limits|Server Unavailable",
    re.IGNORECASE,
)


class LoginRefusedError(MailboxError):
    """The server did not accept the secret."""


class LoginDroppedError(UnreachableError):
    """The server hung up on the secret, which is how some refuse it."""


class SetupError(UnreachableError):
    """A mistake in the setup, unless the same setup has worked before: then, a bad network."""


class Address(NamedTuple):
    scheme: str
    login: str
    host: str
    port: int

    @property
    def name(self) -> str:
        port = "" if self.port in _PORTS.values() else f":{self.port}"
        return f"{self.login}@{self.host}{port}"


def parse_address(url: str) -> Address:
    if "://" not in url:
        return Address("imaps", url, host_for(url), _PORTS["imaps"])
    # No error repeats the address, which may hold a password.
    malformed = InputError("write an IMAP account as imaps://USER@HOST or imaps://USER@HOST:PORT")
    try:
        parts = urlsplit(url)
        port, host = parts.port, (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise malformed from None
    if parts.password is not None:
        raise InputError(
            "the IMAP address holds a password, where other users and logs can see it. "
            "Leave it out, and use the prompt, --password-command or $HAMWISE_IMAP_PASSWORD."
        )
    login = unquote(parts.username or "")
    has_more = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in _PORTS or not (login and host and login.isprintable()) or has_more:
        raise malformed
    return Address(parts.scheme, login, host, port or _PORTS[parts.scheme])


def _first_line_of(command: str) -> str:
    """Run the person's own command. It keeps the terminal, to ask for a passphrase."""
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, check=False)
    lines = done.stdout.decode("utf-8-sig", "replace").splitlines()
    if done.returncode or not lines or not lines[0]:
        outcome = f"exited with status {done.returncode}" if done.returncode else "printed nothing"
        raise SetupError(f"the password or token command {outcome}; try it by hand")
    return lines[0]


class _Client(IMAPClient):  # type: ignore[misc]
    """Brings out what imaplib keeps to itself.

    News that came together with the go-ahead for IDLE is in its buffer already. So `idle_check`
    is made to read after waiting, even if the socket shows nothing new.
    """

    def parting_words(self) -> str:
        return b" ".join(self._imap.untagged_responses.get("BYE", ())).decode(errors="replace")

    def _poll_socket(self, sock: socket.socket, timeout: float) -> bool:
        super()._poll_socket(sock, timeout)
        return True

    def _select_poll_socket(self, sock: socket.socket, timeout: float) -> bool:
        super()._select_poll_socket(sock, timeout)
        return True


class Login:
    def __init__(
        self, address: Address, account: WatchedAccount, password: str | None, is_attended: bool
    ) -> None:
        if not (password or account.password_command or account.token_command):
            raise InputError(f"no password was given for {address.name}")
        self.address, self._account, self._password = address, account, password
        self.is_attended = is_attended

    def connect(self) -> IMAPClient:
        secret = self._secret()
        scheme, _, host, port = self.address
        context = self._trust()
        client = None
        try:
            client = _Client(
                host, port, ssl=scheme == "imaps", ssl_context=context, timeout=_TIMEOUT
            )
            # IMAPClient sends a line in pieces, each of which would wait for an acknowledgement.
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if scheme == "imap":
                self._secure(client, context)
            self._log_in(client, secret)
        except BaseException as error:
            if client:
                with suppress(OSError):
                    client.shutdown()
            if isinstance(error, ssl.SSLCertVerificationError):
                raise SetupError(
                    f"the certificate of {host} is not trusted ({error.verify_message}), so no "
                    "password was sent. Check the host name, or name its authority with --ca-file."
                ) from error
            if isinstance(error, ssl.SSLError) and "WRONG_VERSION_NUMBER" in str(error):
                raise SetupError(
                    f"{host} does not speak TLS on port {port}, so no password was sent. "
                    "Check the port, or use imap:// for STARTTLS."
                ) from error
            if isinstance(error, OSError | IMAPClient.Error):
                raise UnreachableError(f"cannot connect to {host} port {port}: {error}") from error
            raise
        return client

    def _secret(self) -> str:
        # Tokens soon expire, so each connection asks for one.
        if self._account.token_command:
            return _first_line_of(self._account.token_command)
        self._password = self._password or _first_line_of(self._account.password_command or "")
        return self._password

    def _trust(self) -> ssl.SSLContext:
        ca_file = self._account.ca_file and Path(self._account.ca_file).expanduser()
        try:
            return ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise InputError(
                f"{ca_file} cannot be read as PEM certificates: {error.strerror}"
            ) from error

    def _secure(self, client: IMAPClient, context: ssl.SSLContext) -> None:
        is_local = _is_loopback(self.address.host) and _is_loopback(
            client.socket().getpeername()[0]
        )
        if is_local and not self._account.ca_file and not client.has_capability("LOGINDISABLED"):
            return
        if not client.has_capability("STARTTLS"):
            raise MailboxError(
                f"{self.address.host} offers no encryption on port {self.address.port}, "
                "so no password was sent. Use imaps://."
            )
        client.starttls(context)

    def _log_in(self, client: _Client, secret: str) -> None:
        login = self.address.login
        try:
            if self._account.token_command:
                client.oauth2_login(login, secret)
            elif client.has_capability("AUTH=PLAIN"):
                client.plain_login(login, secret)
            elif (login + secret).isascii():
                client.login(login, secret)
            else:
                raise MailboxError("this server takes only ASCII in user names and passwords")
        except (LoginError, OSError) as error:
            said = (client.parting_words() or str(error)).replace(secret, "...")
            raise_if_throttled("logging in", said)
            if _SERVER_TROUBLE.search(said):
                raise UnreachableError(f"the server cannot log anyone in now ({said})") from None
            if isinstance(error, OSError) or isinstance(error.__context__, IMAPClient.AbortError):
                raise LoginDroppedError(f"the server hung up at login ({said})") from None
            remedy = (
                "token command" if self._account.token_command else "password (or app password)"
            )
            advice = "" if self._account.token_command else provider_at(self.address.host).advice
            raise LoginRefusedError(
                f"the login was refused ({said}). Check the user name and the {remedy}. "
                f"It was not tried again, as that could lock the account. {advice}".rstrip()
            ) from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
