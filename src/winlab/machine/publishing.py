"""The part of a source that may go where strangers see it: into a bundle, or a pushed commit."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from winlab.machine.masking import Mask, distinctive
from winlab.spec.passwords import HIDDEN, hide_passwords, passwords_in, secrets_in, without_logins
from winlab.store.provenance import Provenance
from winlab.store.trees import Tree

_BLOCK = 2**20

_CREDENTIAL_FILE = re.compile(
    r"""(?:^|/)(?:
        (?:\.ssh|\.aws|\.azure|\.gnupg|\.kube|\.config/(?:gcloud|gh))/.+ | \.docker/config\.json
      | [^/]*\.env~? | kaggle\.json | \.env[._-](?![^/]*(?:example|sample|template|dist)$)[^/]+
      | (?:\.envrc|\.pypirc|[._]netrc|\.git-credentials|\.npmrc|\.pgpass|\.htpasswd|\.my\.cnf|\.s3cfg|\.boto
          |\.vault-token|\.terraformrc|\.dockercfg|kubeconfig|auth\.toml|\.\w+_history
          |id_(?:rsa|dsa|ecdsa|ed25519)
        )(?:~|\.(?:bak|old|orig|local))?
      | \.?(?:credentials|secrets?)(?:\.(?:tfrc\.)?(?:json|toml|ya?ml|ini|txt|csv))?
      | [^/]+\.(?:key|pfx|p12|p8|pvk|snk|ppk|jks|keystore|kdbx|keytab|tfstate(?:\.backup)?|tfvars)
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
# Settings that a build may need, and that are private only if they hold a password.
_SETTINGS = re.compile(
    r"(?:^|/)(?:pip\.(?:conf|ini)|uv\.toml|\.(?:conda|mamba|yarn)rc(?:\.yml)?|nuget\.config|\.gitconfig)$",
    re.IGNORECASE,
)
# Lists of packages, which a replay needs. They only lose the passwords of their URLs.
_PACKAGE_LIST = re.compile(
    r"(?:requirements|constraints).*\.(?:txt|in)$|\.lock$"
    r"|(?:^|/)(?:Pipfile|pyproject\.toml|setup\.cfg|tox\.ini|environment[^/]*\.ya?ml)$",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"\b(?:gh[pousr]_[A-Za-z0-9]{36}\b|github_pat_\w{80}|pypi-AgE[\w-]{60}|hf_[A-Za-z]{34}\b)"
)
_JSON_SECRET = re.compile(r'"(?:client_secret|refresh_token|access_token)" *: *"[^"]{16}')
_PASSWORD_SETTING = re.compile(r"password|authtoken|extraheader|/t/[\w-]{8}", re.IGNORECASE)
# Code that only speaks of keys has no key after the header.
_PRIVATE_KEY = re.compile(
    rb"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?[ -]{4,5}(?:\s|\\[rn])+[A-Za-z0-9+/]{4}"
)
_OTHER_KEY = re.compile(
    rb"PuTTY-User-Key-File-\d: |AGE-SECRET-KEY-1\w{20}"
    rb"|\x30(?:[\x00-\x7f]|\x81.|\x82..)\x02\x01[\x00\x01](?:\x30.\x06|\x02\x82|\x04[\x20\x30\x42])",  # DER
    re.DOTALL,
)
_MICROSOFTS = re.compile(r"(?:.*/)?(?:VC/Tools/MSVC|Windows Kits/10)(?=/)", re.IGNORECASE)
_MATRIX = re.compile(r"^steps *:", re.MULTILINE)
_LAB = re.compile(r"""^kind *: *["']?(?:hosts|ec2|qemu|docker|github)\b""", re.MULTILINE)
_LAB_PASSWORD = re.compile(
    r"""\b((?:password|token) *: +)(?! )(?!["']?\$\{env:\w+\})"""
    r"""(?:"(?:\\.|[^"\\])*"|'(?:''|[^'])*'|[^\s,}][^\r\n,}]*)"""
)
_GIT_HEADER = re.compile(r"^\s*extraheader\s*=.*", re.IGNORECASE | re.MULTILINE)


class Publishable:
    """`names` may be published, as `blocks` gives them. `left_out` says of each of the others why not."""

    def __init__(self, tree: Tree, secrets: Collection[str], unpushed: Collection[str] = ()) -> None:
        """The `unpushed` files are committed, but are no more public yet than those that are not."""
        origin = Provenance.of(tree) or Provenance()
        self._files, self._tracked = tree.files, set(origin.tracked).difference(unpushed)
        self._secrets, self._distinctive = secrets, distinctive(secrets)
        self.names: list[str] = []
        self.left_out: dict[str, str] = {}
        mask = Mask(self._distinctive, same_length=True)
        for name in tree.manifest():
            if (masked := mask.text(name)) != name:
                self.left_out[masked] = "its name holds a secret"
            elif name not in self._tracked and (toolset := _MICROSOFTS.match(name)):
                self.left_out[toolset[0]] = "Microsoft does not allow it to be passed on"
            elif name in origin.outside:
                self.left_out[origin.outside[name]] = "a link that leads out of the source"
            elif name not in self._tracked and (
                kind := _private_kind(tree.files / name, {name, origin.links.get(name, name)})
            ):
                self.left_out[name] = (
                    f"{kind} that {'is not pushed' if name in unpushed else 'git does not track'}"
                )
            else:
                self.names.append(name)

    def blocks(self, name: str) -> Iterator[bytes]:
        """A tracked file keeps its bytes, unless it is winlab's own or holds what can only be the secret."""
        with (self._files / name).open("rb") as file:
            head = file.read(_BLOCK)
            own = secrets_in(_as_text(head)) if _PACKAGE_LIST.search(name) else ()
            secrets = self._distinctive if name in self._tracked else {*self._secrets, *own}
            mask = Mask(secrets, same_length=True)
            yield mask.feed(_without_passwords(name, head))
            while block := file.read(_BLOCK):
                yield mask.feed(block)
        yield mask.finish()


def _as_text(data: bytes) -> str:
    return data.replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff")


def _private_kind(path: Path, names: Collection[str]) -> str | None:
    """`names` are those that the file has in the source: a link has its target's too."""
    with path.open("rb") as file:
        head = file.read(_BLOCK)
    plain = head.replace(b"\0", b"")  # UTF-16, as PowerShell writes it
    if _PRIVATE_KEY.search(plain) or _OTHER_KEY.match(head) or b"\nAGE-SECRET-KEY-1" in plain:
        return "a private key"
    if any(map(_CREDENTIAL_FILE.search, names)):
        return "a credential file"
    text = _as_text(head)
    if _TOKEN.search(text) or (path.suffix.lower() == ".json" and _JSON_SECRET.search(text)):
        return "a file with a token"
    if any(map(_SETTINGS.search, names)) and (_PASSWORD_SETTING.search(text) or any(passwords_in(text))):
        return "a credential file"
    if path.suffix.lower() in (".yml", ".yaml") and _LAB.search(text) and _LAB_PASSWORD.search(text):
        return "a lab file with a password"
    return None


def _without_passwords(name: str, data: bytes) -> bytes:
    """A matrix, a lab file or git's settings, whichever run they are for. Any other file stays as it is."""
    of_git = name.startswith(".git/") and name.endswith(("/config", "/FETCH_HEAD"))
    if not of_git and not name.lower().endswith((".yml", ".yaml")):
        return data
    codec = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(data[:2], "latin-1")
    text = clean = data.decode(codec, "replace")
    start = text.lstrip("\ufeff\xef\xbb\xbf")
    if of_git:
        clean = _GIT_HEADER.sub("", without_logins(text))
    elif _LAB.search(start):
        clean = _LAB_PASSWORD.sub(rf'\1"{HIDDEN}"', hide_passwords(text))
    elif _MATRIX.search(start):
        clean = hide_passwords(text)
    return data if clean == text else clean.encode(codec)
