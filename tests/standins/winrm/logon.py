"""Who is on one connection: NTLM, Kerberos and CredSSP by pyspnego's acceptors, Basic, and certificates."""

import base64
import os
import re
import struct
import threading
from contextlib import contextmanager

import spnego
from spnego.channel_bindings import GssChannelBindings

MUTUAL = "http://schemas.dmtf.org/wbem/wsman/1/wsman/secprofile/https/mutual"
OFFERS = {
    "ntlm": "Negotiate",
    "kerberos": "Kerberos",
    "basic": 'Basic realm="WSMAN"',
    "credssp": "CredSSP",
    "certificate": MUTUAL,
}
TLS_RECORD = 16384

_BOUNDARY = b"--Encrypted Boundary"
_STREAM = b"\tContent-Type: application/octet-stream\r\n"
_KERBEROS = bytes.fromhex("06092a864886f712010202")  # its object identifier
_AUTHENTICATE, _CHANNEL_BINDING = b"NTLMSSP\0\3", struct.pack("<HH", 10, 16)  # an AV pair's id and length
_user_file_lock = threading.Lock()


class Logon:
    def __init__(self, endpoint, client_certificate):
        self._endpoint = endpoint
        self._client_certificate = client_certificate
        self._context = self._scheme = None

    def check(self, authorization):
        """Whether the request may pass, and the values for WWW-Authenticate."""
        endpoint = self._endpoint
        scheme, _, token = authorization.partition(" ")
        if not scheme and self._context and self._context.complete:
            return True, []
        endpoint.logons += scheme == "Basic"
        if scheme == "Basic" and "basic" in endpoint.methods and endpoint.https:
            if base64.b64decode(token).decode() == f"{endpoint.user}:{endpoint.password}":
                return True, []
        elif scheme == MUTUAL and "certificate" in endpoint.methods and self._client_certificate:
            return True, []
        elif (method := self._method(scheme, token)) in endpoint.methods:
            self._scheme = scheme
            try:
                answer = self._step(method, base64.b64decode(token))
            except (spnego.exceptions.SpnegoError, ValueError) as error:
                self._context = None
                if why := getattr(getattr(error, "base_error", None), "token", None):  # a KRB-ERROR
                    return False, [f"{scheme} {base64.b64encode(why).decode()}"]
            else:
                challenge = f"{scheme} {base64.b64encode(answer).decode()}"
                return self._context.complete, [challenge] if answer else []
        return False, [OFFERS[method] for method in endpoint.methods]

    def _step(self, method, token):
        endpoint = self._endpoint
        with _users(endpoint.user_file):
            if not self._context or self._context.complete:
                endpoint.logons += 1
                end_point = b"tls-server-end-point:" + endpoint.certificates.sha256
                bound = endpoint.https and method != "credssp"
                own = method == "credssp" or (method == "ntlm" and not token.startswith(b"NTLM"))
                self._context = spnego.server(
                    protocol="negotiate" if own and method == "ntlm" else method,
                    options=spnego.NegotiateOptions.use_negotiate if own else spnego.NegotiateOptions.none,
                    channel_bindings=GssChannelBindings(application_data=end_point) if bound else None,
                )
            # Windows' default, Relaxed, checks a channel binding only if there is one. Tests get Strict.
            relaxed = endpoint.service.settings.get("CbtHardeningLevel") == "Relaxed"
            if relaxed and token.startswith(_AUTHENTICATE) and _CHANNEL_BINDING not in token:
                self._context.channel_bindings = None
            return self._context.step(token) or b""

    def unseal(self, body):
        """Raises SpnegoError for a message that was sealed on another connection, or is laid out wrongly."""
        parts = body.removesuffix(_BOUNDARY + b"--\r\n").split(_BOUNDARY + b"\r\n")[1:]
        message = b""
        for head, stream in zip(parts[::2], parts[1::2], strict=True):
            sealed = stream.removeprefix(_STREAM)
            (length,) = struct.unpack("<i", sealed[:4])
            plain = self._context.unwrap_winrm(sealed[4 : 4 + length], sealed[4 + length :])
            # With CredSSP the length is that of the TLS record's trailer.
            if self._is_credssp and length != self._context.query_message_sizes().header:
                raise spnego.exceptions.InvalidTokenError
            assert self._protocol.encode() in head
            assert len(plain) == int(re.search(rb"Length=(\d+)", head)[1])
            message += plain
        return message

    def seal(self, message):
        """The content type, and the body."""
        size = TLS_RECORD if self._is_credssp else len(message)
        body = b""
        for start in range(0, len(message), size):
            header, data, _ = self._context.wrap_winrm(plain := message[start : start + size])
            body += b"%b\r\n\tContent-Type: %b\r\n" % (_BOUNDARY, self._protocol.encode())
            body += b"\tOriginalContent: type=application/soap+xml;charset=UTF-8;Length=%d\r\n" % len(plain)
            body += _BOUNDARY + b"\r\n" + _STREAM + struct.pack("<i", len(header)) + header + data
        kind = "x-multi-encrypted" if len(message) > size else "encrypted"
        content_type = f'multipart/{kind};protocol="{self._protocol}";boundary="Encrypted Boundary"'
        return content_type, body + _BOUNDARY + b"--\r\n"

    @property
    def _is_credssp(self):
        return self._scheme == "CredSSP"

    @property
    def _protocol(self):
        return f"application/HTTP-{self._scheme.replace('Negotiate', 'SPNEGO')}-session-encrypted"

    def _method(self, scheme, token):
        """The setting that turns Negotiate on is the one for NTLM."""
        if scheme == "Negotiate" and "ntlm" in self._endpoint.methods:
            return "kerberos" if _KERBEROS in base64.b64decode(token)[:16] else "ntlm"
        return {"CredSSP": "credssp", "Kerberos": "kerberos"}.get(scheme)


@contextmanager
def _users(file):
    """pyspnego finds its accounts only through this variable."""
    with _user_file_lock:
        os.environ["NTLM_USER_FILE"] = str(file)
        try:
            yield
        finally:
            del os.environ["NTLM_USER_FILE"]
