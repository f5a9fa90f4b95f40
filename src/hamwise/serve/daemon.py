"""Starting the daemon: open the listeners, say where they are, and hand over to the workers."""

import os
import resource
import signal
import socket
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from hamwise.client import wire
from hamwise.errors import HamwiseError, InputError, StoreError
from hamwise.filter import Filter
from hamwise.parallel import cores
from hamwise.serve.listeners import Listener, listening
from hamwise.serve.log import log, relayed
from hamwise.serve.metrics import Metrics
from hamwise.serve.private_socket import Identity
from hamwise.serve.supervisor import Supervisor
from hamwise.serve.worker import Reload, WorkerPlan
from hamwise.settings import Settings, load_settings
from hamwise.settings.serve import DEFAULT_ADDRESSES, FIXED_AT_START, ServeSettings
from hamwise.store.files import explained
from hamwise.store.ledger.sqlite import FILE_NAME

_SPARE_FILES = 100
# Loaded before the workers start, they are shared, and no message waits for an import.
_LATE_IMPORTS = (
    "hamwise.filter.admin",
    "hamwise.filter.classifying",
    "hamwise.fitted.fitting",
    "hamwise.mail.attachments.opening",
    "hamwise.mail.html.layout",
)


def serve(spam_filter: Filter, options: Mapping[str, Any]) -> None:
    """Run until a signal asks to stop. `options` override the keys of [serve]."""
    folder = spam_filter.store.folder
    assert folder
    # Until the supervisor takes over, a request to reload must not end the process.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    settings = at_start = _with_options(spam_filter.settings, options)
    for module in _LATE_IMPORTS:
        import_module(module)
    with ExitStack() as sockets:
        mode, group = 0o660 if settings.socket_group else 0o666, settings.socket_group
        listeners = {
            protocol: sockets.enter_context(listening(address, mode=mode, group=group))
            for protocol in DEFAULT_ADDRESSES
            if (address := getattr(settings, protocol))
        }
        addresses = {protocol: listener.address for protocol, listener in listeners.items()}
        token = _prepare_http(folder, settings) if settings.http or settings.rspamd else ""
        try:
            if spam_filter.saved:
                # The file may be replaced while the daemon goes on with the model that it read.
                raise StoreError("a model file is served only through listeners, such as --http")
            listeners["private"] = _private_listener(folder, sockets)
        except HamwiseError as error:
            if not listeners:
                raise
            log.warning("hamwise commands will not use this daemon: %s", error)
        workers = settings.workers or cores()
        settings = _within_open_file_limit(settings, len(listeners))
        identity = Identity(wire.fingerprint(str(folder)), os.getpid(), addresses)
        plan = WorkerPlan(spam_filter, settings, Metrics(workers), listeners, identity, token)
        _announce(plan, folder, workers)
        # Clients can queue from here on, however long the workers take to rebuild a model.
        _tell_systemd_ready()
        reread = partial(_reread, folder, options, at_start, settings)
        supervisor = Supervisor(plan, workers, LedgerWatch(folder).check, reread)
        with relayed(partial(plan.metrics.add, "log_lines_lost_total")):
            supervisor.run(lambda: log.info("ready"), sockets.close)
            log.info("stopped")


def _with_options(settings: Settings, options: Mapping[str, Any]) -> ServeSettings:
    serve, spam_from = replace(settings.serve, **options), settings.cutoffs().spam_from
    if serve.reject_cutoff is not None and serve.reject_cutoff < spam_from:
        raise InputError(
            f"the reject cut-off, {serve.reject_cutoff:g}, is under the spam cut-off, "
            f"{spam_from:g}; only spam can be rejected, so raise it"
        )
    return serve


def _reread(
    folder: Path, options: Mapping[str, Any], at_start: ServeSettings, in_force: ServeSettings
) -> Reload:
    """`in_force` has the values that `at_start` asked for, as far as the system allowed."""
    # In this order, a file that changes meanwhile makes commands do their own work.
    fingerprint, settings = wire.fingerprint(str(folder)), load_settings(folder)
    serve = _with_options(settings, options)
    for key in FIXED_AT_START:
        if getattr(serve, key) != getattr(at_start, key):
            log.warning("serve.%s has changed, which takes effect only after a restart", key)
    serve = replace(serve, **{key: getattr(in_force, key) for key in FIXED_AT_START})
    return Reload(settings, serve, fingerprint)


def _prepare_http(folder: Path, settings: ServeSettings) -> str:
    """Load the web applications for the workers to share, and return the operator's token."""
    from hamwise.serve.access import operator_token

    import_module("hamwise.serve.rspamd")
    if settings.http:
        import_module("hamwise.serve.pages.site")
    return operator_token(folder)


def _private_listener(folder: Path, sockets: ExitStack) -> Listener:
    path = folder / wire.SOCKET_NAME
    with explained(path):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        listener = sockets.enter_context(listening(str(path), mode=0o600))
        if os.geteuid() == 0:
            os.lchown(path, folder.stat().st_uid, -1)
    return listener


def _within_open_file_limit(settings: ServeSettings, listeners: int) -> ServeSettings:
    """Out of files, a worker could accept nobody, and would never reach its own limit."""
    wanted = listeners * settings.max_connections + _SPARE_FILES
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < wanted:
        with suppress(ValueError, OSError):
            raised = wanted if most == resource.RLIM_INFINITY else min(wanted, most)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, most))
            allowed = raised
    if not 0 <= allowed < wanted:
        return settings
    connections = max(1, (allowed - _SPARE_FILES) // listeners)
    log.warning("the limit on open files allows %d connections per listener", connections)
    return replace(settings, max_connections=connections)


def _announce(plan: WorkerPlan, folder: Path, workers: int) -> None:
    log.info("serving %s; workers: %d", plan.filter.store.name, workers)
    for protocol, address in plan.identity.listeners.items():
        log.info("%s on %s", protocol, address)
    if plan.token:
        from hamwise.serve.access import TOKEN_FILE

        log.info("the token for HTTP is in %s", folder / TOKEN_FILE)
    if not plan.identity.listeners:
        log.info("only hamwise commands can connect; `hamwise serve --help` lists the listeners")
    status = plan.filter.store.history.status()
    if not status.users and (lacking := status.lacking(starter=plan.filter.settings.starter)):
        log.warning("every verdict is unsure until it learns some %s", " and some ".join(lacking))


def _tell_systemd_ready() -> None:
    """As sd_notify(3) does, if systemd has asked, so that it starts the mail server only now."""
    if not (address := os.environ.pop("NOTIFY_SOCKET", "")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(b"READY=1", f"\0{address[1:]}" if address.startswith("@") else address)
    except OSError as error:
        log.warning("systemd was not told that the daemon is ready: %s", error)


class LedgerWatch:
    """Notices that the ledger was deleted, moved or restored while the daemon had it open.

    Workers would go on with the file that is gone, and lose every lesson they confirmed.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._known = self._look()

    def check(self) -> None:
        found = self._look()
        if self._known and not (found and os.path.samestat(found, self._known)):
            raise StoreError(
                f"{self._path} was removed or replaced, so the daemon has stopped; start it again"
            )
        self._known = found

    def _look(self) -> os.stat_result | None:
        try:
            return self._path.stat()
        except FileNotFoundError:
            return None
