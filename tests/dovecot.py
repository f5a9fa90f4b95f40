"""A private Dovecot on free loopback ports, with its own certificate. It needs no root."""

import grp
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import time

from imapclient import IMAPClient

from servers import free_ports, open_folder

PASSWORD = "opens-sesame"

_CONFIG = r"""
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
hostname = mx.example.test
postmaster_address = postmaster@example.test
ssl_cert = <{root}/certificate.pem
ssl_key = <{root}/key.pem
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 100
first_valid_uid = 1
passdb {
  driver = static
  args = password={password} nodelay=y
}
userdb {
  driver = static
  args = uid={uid} gid={gid} home={root}/mail/%n
}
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
  service_count = 0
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


class Dovecot:
    """Any user name logs in with PASSWORD. `extra` is more configuration, and may use {root}."""

    def __init__(self, program, extra=""):
        self._program = program
        self.root = open_folder()
        self.config, self.certificate = self.root / "dovecot.conf", self.root / "certificate.pem"
        self.port, self.tls_port = free_ports(2)
        owner = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        self.uid, self.gid = owner.pw_uid, owner.pw_gid
        (self.root / "mail").mkdir()
        os.chown(self.root / "mail", self.uid, self.gid)
        text = _CONFIG + (_WITHOUT_ROOT if os.geteuid() else "") + extra + "\n"
        names = {"password": PASSWORD, "user": owner.pw_name, **vars(self)}
        for name, value in {"group": grp.getgrgid(self.gid).gr_name, **names}.items():
            text = text.replace(f"{{{name}}}", str(value))
        self.config.write_text(text)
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
            try:
                return socket.create_connection(("127.0.0.1", self.port)).close()
            except ConnectionRefusedError:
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

    def client(self, user):
        trusting = ssl.create_default_context(cafile=self.certificate)
        client = IMAPClient("127.0.0.1", self.tls_port, ssl_context=trusting, timeout=60)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.login(user, PASSWORD)
        return client
