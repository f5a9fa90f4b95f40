"""Private mail servers: loopback only, with no DNS and no outbound delivery."""

import os
import shutil
import smtplib
import subprocess
from pathlib import Path

import pytest

from servers import eventually, free_ports, is_listening, open_folder

DOMAIN = "example.test"
EXIM = "/opt/exim-for-tests/usr/sbin/exim4"
OPENSMTPD = "/opt/opensmtpd-for-tests/usr/sbin/smtpd"

EXIM_AS_ON_DEBIAN = f"""
MAIN_RELAY_NETS = 127.0.0.1
domainlist local_domains = {DOMAIN}
domainlist relay_to_domains =
hostlist relay_from_hosts = MAIN_RELAY_NETS
"""
DOVECOT_WITH_LMTP = """
protocols = imap lmtp
!include_try conf.d/*.conf
"""

_MAIN_CF = """
compatibility_level = 3.6
queue_directory = {root}/queue
data_directory = {root}/data
myhostname = mx.{domain}
mydestination =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
alias_maps =
alias_database =
maillog_file = {root}/log
maillog_file_prefixes = {root}
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
default_transport = smtp
relay_transport = discard:
virtual_mailbox_domains = {domain}
virtual_transport = lmtp:unix:{lmtp}
in_flow_delay = 0
"""
_MASTER_CF = """
127.0.0.1:{port} inet n - n - - smtpd
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
error unix - - n - - error
retry unix - - n - - error
discard unix - - n - - discard
smtp unix - - n - - discard
lmtp unix - - n - - lmtp
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""
_EXIM_CONF = """
primary_hostname = mx.{domain}
spool_directory = {root}/spool
log_file_path = {root}/spool/%slog
keep_environment =
tls_advertise_hosts =
acl_smtp_rcpt = accept
acl_smtp_data = data
{main}
begin acl
data:
{acl}
accept
begin routers
everyone:
  driver = accept
  transport = maildir
begin transports
maildir:
  driver = appendfile
  directory = {root}/spool/Maildir
  maildir_format
  user = Debian-exim
"""
_SMTPD_CONF = """
filter hamwise proc-exec "{programs}/filter-rspamd -url http://{rspamd}"
listen on 127.0.0.1 port {port} hostname mx.{domain} filter hamwise
table everyone {{ "@" = nobody }}
action keep maildir "{root}/mail/Maildir" junk virtual <everyone>
match from any for domain {domain} action keep
"""
# OpenSMTPD's paths are fixed, so it gets mounts of its own, and with them a resolver on loopback.
_SMTPD_START = """
for place in /var/spool /var/lib /run; do mount -t tmpfs -o mode=755 none $place; done
mkdir -p /var/lib/opensmtpd/empty
mount --bind {programs}/.. /usr/libexec
mount --bind {root}/nsswitch.conf /etc/nsswitch.conf
mount --bind {root}/resolv.conf /etc/resolv.conf
exec {program} -d -f {root}/smtpd.conf
"""


def cannot_test(why):
    (pytest.fail if os.environ.get("HAMWISE_REQUIRE_PROGRAMS") else pytest.skip)(why)


def need_root(program):
    if os.geteuid():
        cannot_test(f"{program} can only be tested as root")


def files_in(maildir):
    return sorted([*maildir.glob("new/*"), *maildir.glob("cur/*")])


def delivered(maildir, count):
    """The messages in the inbox and in Junk, once there are so many in all."""
    folders = maildir, maildir / ".Junk"
    eventually(lambda: sum(len(files_in(folder)) for folder in folders) >= count)
    return [[file.read_bytes() for file in files_in(folder)] for folder in folders]


def for_smtp(message):
    return message.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


class Postfix:
    """Delivers for DOMAIN to an LMTP socket. Add to `main_cf`, then `start`."""

    def __init__(self, program, lmtp):
        need_root("Postfix")
        self.root, [self.port] = open_folder(), free_ports(1)
        self._command = [program, "-c", self.root / "conf"]
        for name in "conf", "queue", "data":
            (self.root / name).mkdir()
        shutil.chown(self.root / "data", "postfix")
        self.main_cf = self.root / "conf" / "main.cf"
        self.main_cf.write_text(_MAIN_CF.format(root=self.root, domain=DOMAIN, lmtp=lmtp))
        (self.root / "conf" / "master.cf").write_text(_MASTER_CF.format(port=self.port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (pid_file := self.root / "queue" / "pid" / "master.pid").exists():
            os.killpg(int(pid_file.read_text()), 9)
        shutil.rmtree(self.root, ignore_errors=True)

    def start(self):
        # Postfix waits for a configuration that was changed in the last second to settle.
        for file in (self.root / "conf").iterdir():
            os.utime(file, (0, 0))
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        done = subprocess.run([*self._command, "start"], **quiet)
        assert done.returncode == 0, (self.root / "log").read_text()

    def send(self, messages, user, *elsewhere):
        recipients = [f"{user}@{DOMAIN}", *elsewhere]
        with smtplib.SMTP("127.0.0.1", self.port, "client.example", timeout=120) as client:
            for message in messages:
                client.sendmail("sender@far.example", recipients, for_smtp(message))

    def submit(self, message, user):
        """As a program on this host does."""
        command = [Path(self._command[0]).with_name("sendmail"), "-C", self.root / "conf"]
        subprocess.run([*command, f"{user}@{DOMAIN}"], input=message, check=True)


class Exim:
    """Speaks SMTP on a pipe, and delivers everything into one Maildir before it returns."""

    def __init__(self, program, main, acl):
        need_root("Exim")
        self.root = open_folder()
        (self.root / "spool").mkdir()
        shutil.chown(self.root / "spool", "Debian-exim", "Debian-exim")
        config = self.root / "exim.conf"
        config.write_text(_EXIM_CONF.format(root=self.root, domain=DOMAIN, main=main, acl=acl))
        self._command = [program, "-C", config]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.root)

    def deliver(self, message, domain=DOMAIN):
        talk = f"HELO client.example\r\nMAIL FROM:<a@far.example>\r\nRCPT TO:<me@{domain}>\r\n"
        talk = f"{talk}DATA\r\n".encode() + for_smtp(message) + b".\r\nQUIT\r\n"
        done = subprocess.run([*self._command, "-odq", "-bs"], input=talk, capture_output=True)
        assert b"250 OK id=" in done.stdout, done
        subprocess.run([*self._command, "-q"], check=True)
        [file] = files_in(self.root / "spool" / "Maildir")
        content = file.read_bytes()
        file.unlink()
        return content


class OpenSmtpd:
    """Asks filter-rspamd about each message, and delivers everything into one Maildir."""

    def __init__(self, program, rspamd):
        need_root("OpenSMTPD")
        if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
            cannot_test("OpenSMTPD needs a mount namespace, which is not allowed here")
        self.root, [self.port] = open_folder(), free_ports(1)
        self.maildir = self.root / "mail" / "Maildir"
        self.maildir.parent.mkdir()
        shutil.chown(self.maildir.parent, "nobody")
        programs = Path(program).parent.parent / "libexec" / "opensmtpd"
        names = {"program": program, "programs": programs, "rspamd": rspamd, "domain": DOMAIN}
        (self.root / "smtpd.conf").write_text(_SMTPD_CONF.format(**names, **vars(self)))
        (self.root / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        (self.root / "resolv.conf").write_text("lookup file\nnameserver 127.0.0.1\n")
        self._start = _SMTPD_START.format(**names, **vars(self))

    def __enter__(self):
        log = self.root / "log"
        with log.open("wb") as output:
            command = ["unshare", "--mount", "sh", "-ec", self._start]
            self._process = subprocess.Popen(command, stderr=output, start_new_session=True)
        eventually(lambda: is_listening(self.port) or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.root)

    send = Postfix.send
