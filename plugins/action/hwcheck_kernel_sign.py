"""Signs a built kernel for Secure Boot. It runs on the controller, so the key stays there.

The result has `certificates`, each in hexadecimal. With `key`, it is checked that signing can work.
With `archive` too, the result has the `path` of the signed image, which lasts for the run.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from ansible import constants  # type: ignore[import-untyped]
from ansible.errors import AnsibleActionFail  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]
from cryptography import x509
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    PublicFormat,
    load_pem_private_key,
)

ARGUMENTS = {
    "certificate": {"type": "str", "required": True},
    "key": {"type": "str"},
    "archive": {"type": "path"},
}
PEM_START = b"-----BEGIN CERTIFICATE-----"


def read_certificates(path: str) -> list[x509.Certificate]:
    """Returns the signer's certificate, then any of its issuers."""
    data = Path(path).read_bytes()
    try:
        chain = [x509.load_pem_x509_certificate(PEM_START + p) for p in data.split(PEM_START)[1:]]
        return chain or [x509.load_der_x509_certificate(data)]
    except ValueError:
        raise AnsibleActionFail(f"{path} is no certificate in PEM or DER form.") from None


def check_key(path: str, certificate: x509.Certificate) -> None:
    try:
        key = load_pem_private_key(Path(path).read_bytes(), None)
    except (TypeError, ValueError):
        raise AnsibleActionFail(f"{path} is no PEM key without a passphrase.") from None
    form = Encoding.DER, PublicFormat.SubjectPublicKeyInfo
    if key.public_key().public_bytes(*form) != certificate.public_key().public_bytes(*form):
        raise AnsibleActionFail(f"{path} is not the key of hwcheck_kernel_signing_certificate.")
    if not shutil.which("sbsign"):
        raise AnsibleActionFail("Install sbsign, from sbsigntool or sbsigntools, on this machine.")


def sign(archive: str, key: str, certificate: x509.Certificate) -> str:
    """Returns the path of a signed copy of the archive's image."""
    folder = Path(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP))
    (folder / "certificate").write_bytes(certificate.public_bytes(Encoding.PEM))
    with tarfile.open(archive) as files:
        image = next(files.extractfile(file) for file in files if file.name == "vmlinuz")
        (folder / "vmlinuz").write_bytes(image.read() if image else b"")
    command = ["sbsign", "--key", key, "--cert", "certificate", "--output", "vmlinuz", "vmlinuz"]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    if done.returncode:
        raise AnsibleActionFail(
            f"The kernel cannot be signed. It needs the options EFI and EFI_STUB.\n{done.stderr}"
        )
    return str(folder / "vmlinuz")


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        _, args = self.validate_argument_spec(ARGUMENTS)
        result: dict[str, Any] = {"changed": False}
        try:
            chain = read_certificates(self._find(args["certificate"]))
            result["certificates"] = [one.public_bytes(Encoding.DER).hex() for one in chain]
            if args["key"]:
                check_key(self._find(args["key"]), chain[0])
            if args["archive"]:
                result["path"] = sign(args["archive"], self._find(args["key"]), chain[0])
        except (OSError, EOFError, tarfile.TarError) as error:
            raise AnsibleActionFail(f"The kernel cannot be signed: {error}") from None
        return result

    def _find(self, name: str) -> str:
        return os.path.abspath(str(self._find_needle("files", name)))
