"""A private PostgreSQL on a loopback port, which tests can stop, restart and freeze."""

import glob
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psycopg

from hamwise import Filter
from servers import eventually, free_ports

PASSWORD = "correct-horse-battery"


def initdb_program():
    """Debian keeps it off the PATH."""
    return max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default="initdb")


def open_host(url, replicas, **options):
    """A Filter as on a host of its own, whose replica is under that folder."""
    with mock.patch.dict(os.environ, HAMWISE_REPLICAS=str(replicas)):
        return Filter(url, **options)


class Postgres:
    def __init__(self, initdb, *settings):
        self._initdb, self._settings = Path(initdb).resolve(), settings
        self._numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self._account = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        [self.port] = free_ports(1)

    def __enter__(self):
        self.root = Path(tempfile.mkdtemp(prefix="hamwise-postgres-"))
        if self._account:
            shutil.chown(self.root, self._account["user"])
        self._process = None
        try:
            options = ["--no-sync", "-D", "data", "-U", "postgres", "-E", "UTF8", "--locale=C"]
            self._launch([self._initdb, *options, "--auth=trust"]).wait()
            (self.root / "data/pg_hba.conf").write_text(
                "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
            )
            self.start()
            self.sql("postgres", f"CREATE ROLE hamwise LOGIN PASSWORD '{PASSWORD}'")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.root)

    def start(self):
        settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories="]
        options = [f"--{setting}" for setting in (*settings, *self._settings)]
        self._process = self._launch([self._initdb.with_name("postgres"), "-D", "data", *options])
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError):
                return self.sql("postgres", "SELECT 1")
            time.sleep(0.02)
        raise RuntimeError((self.root / "log").read_text())

    def stop(self):
        """As a crash: no checkpoint, and no goodbye to clients."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Connections are accepted, and nothing is ever answered."""
        with psycopg.connect(self._admin_url("postgres")) as connection:
            self._process.send_signal(signal.SIGSTOP)
            backends = connection.execute(
                "SELECT pid FROM pg_stat_activity WHERE usename = 'hamwise'"
            ).fetchall()
        self._signal(backends, signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal([*backends, (self._process.pid,)], signal.SIGCONT)

    def require_tls(self):
        """Returns the certificate, which is for 127.0.0.1 and is its own authority."""
        certificate = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        names = ["-subj", "/CN=db", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", "data/server.key", "-out", "data/server.crt"]
        assert self._launch(["openssl", "req", *certificate, *names, *files]).wait() == 0
        rules = self.root / "data/pg_hba.conf"
        rules.write_text(rules.read_text().replace("host all all", "hostssl all all"))
        with self.down():
            self._settings += ("ssl=on",)
        return self.root / "data/server.crt"

    @contextmanager
    def pooled(self, pgbouncer):
        """PgBouncer in transaction mode, with TLS on both sides. Gives its port and its log."""
        [port], log = free_ports(1), self.root / "pgbouncer.log"
        (self.root / "roles").write_text(f'"hamwise" "{PASSWORD}"\n')
        (self.root / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nlogfile = {log}\n"
            "auth_type = scram-sha-256\nauth_file = roles\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
            "server_tls_sslmode = verify-ca\nserver_tls_ca_file = data/server.crt\n"
            "client_tls_sslmode = require\n"
            "client_tls_key_file = data/server.key\nclient_tls_cert_file = data/server.crt\n"
        )
        process = self._launch([pgbouncer, "pgbouncer.ini"])
        try:
            eventually(lambda: log.exists() and "process up" in log.read_text())
            yield port, log
        finally:
            process.kill()
            process.wait()

    def new_store(self):
        """The URL of an empty database, for a role that has no other rights."""
        name = f"mail{next(self._numbers)}"
        self.sql("postgres", f"CREATE DATABASE {name} OWNER hamwise")
        return self._url(name)

    def new_schema(self):
        """The URL of an empty schema, which is far quicker to make and to delete."""
        name = f"mail{next(self._numbers)}"
        self.sql("postgres", f"CREATE SCHEMA {name} AUTHORIZATION hamwise")
        return f"{self._url('postgres')}?options=-csearch_path%3D{name}"

    def sql(self, store, statement):
        """Run it as the superuser in a database, given by name or URL."""
        with psycopg.connect(self._admin_url(store), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def client(self, program, store, *arguments):
        command = [self._initdb.with_name(program), "-d", self._admin_url(store), *arguments]
        subprocess.run(command, check=True)

    def _url(self, database):
        return f"postgresql://hamwise:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _admin_url(self, store):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{store.rpartition('/')[2]}"

    def _launch(self, command):
        with (self.root / "log").open("ab") as log:
            return subprocess.Popen(command, cwd=self.root, stdout=log, stderr=log, **self._account)

    @staticmethod
    def _signal(backends, number):
        for (pid,) in backends:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
