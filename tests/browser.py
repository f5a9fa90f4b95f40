"""A real `hamwise web`, a TLS proxy, and headless Chromium to visit them."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from servers import eventually, free_ports

# Without these, Chromium calls its maker's servers as it starts.
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium(program):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def web(store, *options, **popen):
    """Yields the link that signs in."""
    command = [sys.executable, "-m", "hamwise", "web", "--store", str(store), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            yield next(
                found[0] for line in process.stdout if (found := re.search(r"http\S+", line))
            )
        finally:
            process.terminate()
    assert process.returncode == 0


@contextmanager
def tls_proxy(nginx, folder, upstream_port):
    """Yields its port. As nginx does by default, it puts the upstream's address in Host."""
    [port] = free_ports(1)
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    files = "-keyout", "key.pem", "-out", "cert.pem"
    subprocess.run(
        ["openssl", *request.split(), *files], cwd=folder, check=True, capture_output=True
    )
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl;
                ssl_certificate cert.pem; ssl_certificate_key key.pem;
                location / {{ proxy_pass http://127.0.0.1:{upstream_port}; }}
            }}
        }}
    """)

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(is_listening)
            yield port
        finally:
            process.terminate()
