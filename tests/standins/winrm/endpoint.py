"""The HTTP listener."""

import secrets
import shutil
import socket
import ssl
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

from spnego.exceptions import SpnegoError

from tests.standins.winrm.certificates import Certificates
from tests.standins.winrm.logon import Logon
from tests.standins.winrm.service import Service
from winlab.channels.address import Address


class Endpoint:
    """`with Endpoint(windows) as endpoint:` serves WinRM on a loopback address.

    Other keywords are WinRM's own settings, such as `MaxShellsPerUser=5`. `user` and `password` can change
    while it serves.
    """

    def __init__(
        self,
        windows,
        *,
        https=True,
        methods=("ntlm",),
        user="ci",
        password=None,
        host="127.0.0.1",
        port=0,
        **settings,
    ):
        self.windows, self.https, self.methods = windows, https, methods
        self.user, self.password = user, password or f"pw-{secrets.token_hex(8)}"
        self.service = Service(windows, settings)
        self.logons = 0
        self.bad_requests = 0
        self.hang_up_after_reply = False  # once, as HTTP.sys does to a connection that it has tired of
        self._folder = Path(tempfile.mkdtemp(prefix="winrm-"))
        self.certificates = Certificates(self._folder)
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.certificates.ca)
        self.tls.load_cert_chain(self.certificates.server, self.certificates.server_key)
        self.tls.verify_mode = ssl.CERT_OPTIONAL if "certificate" in methods else ssl.CERT_NONE
        self.sockets = set()
        self._server = (_Server6 if ":" in host else _Server)((host, port), _Handler)
        self._server.endpoint = self
        self.host, self.port = host, self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.vanish()
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def user_file(self):
        """A local account is also known with the computer's name for its domain."""
        lines = (f"{domain}:{self.user}:{self.password}\n" for domain in ("", socket.gethostname()))
        (file := self._folder / "users").write_text("".join(lines))
        return file

    def url(self, port=None):
        host = "127.0.0.1" if port else f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.https else 'http'}://{host}:{port or self.port}"

    def address(self, port=None, **changes):
        """How to log on, directly or through a proxy's `port`."""
        login = {"user": self.user, "password": self.password, "ca": self.certificates.ca}
        return Address(**{"url": self.url(port), **login, **changes})

    def entry(self, port=None, **changes):
        """The same, as an item under `hosts` in a lab file."""
        trust = {"thumbprint": self.certificates.thumbprint} if self.https else {}
        entry = {"url": self.url(port), "user": self.user, "password": self.password, **trust, **changes}
        return {key: value for key, value in entry.items() if value is not None}

    def drop_connections(self):
        for line in list(self.sockets):
            with suppress(OSError):
                socket.socket.shutdown(line, socket.SHUT_RDWR)

    def reboot(self):
        self.windows.switch_off()
        self.service.close_shells()
        self.drop_connections()

    def vanish(self):
        self._server.shutdown()
        self._server.server_close()
        self.drop_connections()
        self.service.close_shells()


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64


class _Server6(_Server):
    address_family = socket.AF_INET6


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server_version, sys_version = "Microsoft-HTTPAPI/2.0", ""
    rbufsize = wbufsize = 1 << 16

    def setup(self):
        self.endpoint = self.server.endpoint
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.endpoint.https:
            self.request = self.endpoint.tls.wrap_socket(self.request, True, do_handshake_on_connect=False)
        self.endpoint.sockets.add(self.request)
        super().setup()

    def handle(self):
        with suppress(OSError):
            if self.endpoint.https:
                self.request.do_handshake()
            self.logon = Logon(self.endpoint, self.endpoint.https and self.request.getpeercert())
            super().handle()

    def finish(self):
        self.endpoint.sockets.discard(self.request)
        with suppress(OSError):
            super().finish()
        self.request.close()

    def log_message(self, *_):
        pass

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length or "Content-Length" not in self.headers:
            raise ConnectionResetError
        if self.path != "/wsman":
            return self._reply(404)
        authorization = self.headers.get("Authorization", "")
        allowed, challenges = self.logon.check(authorization)
        headers = [("WWW-Authenticate", challenge) for challenge in challenges]
        if not allowed:
            return self._reply(401, headers=headers + ([] if authorization else [("Connection", "close")]))
        return self._serve(body, headers) if body else self._reply(200, headers=headers)

    def _serve(self, body, headers):
        sealed = self.headers.get("Content-Type", "").startswith("multipart/")
        if not (sealed or self.endpoint.https):  # AllowUnencrypted is off
            return self._reply(500)
        try:
            message = self.logon.unseal(body) if sealed else body
        except SpnegoError:
            self.endpoint.bad_requests += 1
            return self._reply(400, headers=[("Connection", "close")])
        if len(message) > self.endpoint.service.largest_message:
            return self._reply(413)
        status, answer = self.endpoint.service.answer(message)
        if self.endpoint.hang_up_after_reply:
            self.endpoint.hang_up_after_reply = False
            headers.append(("Connection", "close"))
        kind, answer = self.logon.seal(answer) if sealed else ("application/soap+xml;charset=UTF-8", answer)
        return self._reply(status, answer, [*headers, ("Content-Type", kind)])

    def _reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
