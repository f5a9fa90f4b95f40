"""A private Dovecot 2.3 or 2.4 on free loopback ports, with its own certificate. It needs no root.

Tests use the first `dovecot` in PATH.
"""

import base64
import grp
import hmac
import json
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import suppress
from functools import cache

from imapclient import IMAPClient

from servers import PATIENCE_SECONDS, free_ports, open_folder

PASSWORD = "opens-sesame"

_BY_VERSION = {
    "2.3": """
ssl_cert = <{root}/certificate.pem
ssl_key = <{root}/key.pem
disable_plaintext_auth = no
mail_location = maildir:~/Maildir
passdb {
  driver = static
  args = password={password} nodelay=y
}
userdb {
  driver = static
  args = uid={uid} gid={gid} home={root}/mail/%n
}
service imap-login {
  service_count = 0
}
""",
    "2.4": """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
ssl_server_cert_file = {root}/certificate.pem
ssl_server_key_file = {root}/key.pem
auth_allow_cleartext = yes
mail_driver = maildir
mail_path = ~/Maildir
passdb static {
  password = {password}
  fields {
    nodelay = yes
  }
}
userdb static {
  fields {
    uid = {uid}
    gid = {gid}
    home = {root}/mail/%{user | username}
  }
}
oauth2 {
  introspection_mode = local
  username_attribute = sub
  oauth2_local_validation {
    dict fs {
      fs posix {
        prefix = {root}/keys/
      }
    }
  }
}
service imap-login {
  restart_request_count = unlimited
}
""",
}
_CONFIG = r"""
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
hostname = mx.example.test
postmaster_address = postmaster@example.test
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_fsync = never
mail_max_userip_connections = 100
first_valid_uid = 1
namespace inbox {
  inbox = yes
  mailbox Junk {
    auto = subscribe
    special_use = \Junk
  }
  mailbox Trash {
    auto = subscribe
    special_use = \Trash
  }
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = {port}
  }
  inet_listener imaps {
    port = {tls_port}
  }
}
"""
_WITHOUT_ROOT = """
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
"""


@cache
def version_of(program):
    """Such as "2.4"."""
    return subprocess.check_output([program, "--version"], text=True)[:3]


class Dovecot:
    """Any user name logs in with PASSWORD.

    Each `extra` is more configuration, and may use {root}. Where the versions need different text,
    it is a dict with the keys "2.3" and "2.4".
    """

    def __init__(self, program, *extra):
        self._program = program
        self.root = open_folder()
        self.config, self.certificate = self.root / "dovecot.conf", self.root / "certificate.pem"
        self.port, self.tls_port = free_ports(2)
        owner = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        self.uid, self.gid = owner.pw_uid, owner.pw_gid
        (self.root / "mail").mkdir()
        os.chown(self.root / "mail", self.uid, self.gid)
        parts = _BY_VERSION, _CONFIG, _WITHOUT_ROOT if os.geteuid() else "", *extra, ""
        version = version_of(program)
        text = "\n".join(part if isinstance(part, str) else part[version] for part in parts)
        names = {"password": PASSWORD, "user": owner.pw_name, **vars(self)}
        for name, value in {"group": grp.getgrgid(self.gid).gr_name, **names}.items():
            text = text.replace(f"{{{name}}}", str(value))
        self.config.write_text(text)
        (self.root / "keys/default/HS256").mkdir(parents=True)
        (self.root / "keys/default/HS256/default").write_bytes(base64.b64encode(PASSWORD.encode()))
        request = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
            " -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
            " -keyout key.pem -out certificate.pem"
        )
        subprocess.run(request.split(), cwd=self.root, check=True, capture_output=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def start(self):
        with open(self.root / "output", "ab") as output:
            self._process = subprocess.Popen(
                [self._program, "-F", "-c", self.config],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        while self._process.poll() is None:
            # It opens its listeners one by one, and greets only when it has them all.
            with (
                suppress(ConnectionError),
                socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS) as probe,
            ):
                if probe.recv(1):
                    return
            time.sleep(0.02)
        raise RuntimeError((self.root / "output").read_text())

    def stop(self):
        """End it and its sessions at once; left to itself, it lets them linger."""
        if self._process.poll() is None:
            os.killpg(self._process.pid, 9)
            self._process.wait()
        (self.root / "run" / "master.pid").unlink(missing_ok=True)

    def maildir(self, user):
        return self.root / "mail" / user / "Maildir"

    def token(self, user):
        """What logs in by XOAUTH2: on 2.3 the password, and on 2.4 a JWT signed with it."""
        if version_of(self._program) == "2.3":
            return PASSWORD

        def encoded(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        parts = {"alg": "HS256", "typ": "JWT"}, {"sub": user, "exp": int(time.time()) + 3600}
        signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
        return (signed + b"." + encoded(hmac.digest(PASSWORD.encode(), signed, "sha256"))).decode()

    def client(self, user):
        trusting = ssl.create_default_context(cafile=self.certificate)
        client = IMAPClient(
            "127.0.0.1", self.tls_port, ssl_context=trusting, timeout=PATIENCE_SECONDS
        )
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.login(user, PASSWORD)
        return client
