"""Keys for Secure Boot, made as docs/kernel.md says."""

from tests.lab.cache import need_programs
from tests.lab.debian import run_step


def new_signer(folder, name="site"):
    """Returns the variables that name a new key and its certificate."""
    need_programs("openssl")
    key, certificate = folder / f"{name}.key", folder / f"{name}.der"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=Kernels"
    request += " -addext extendedKeyUsage=codeSigning -outform DER"
    run_step([*request.split(), "-keyout", key, "-out", certificate])
    return {"hwcheck_kernel_signing_key": key, "hwcheck_kernel_signing_certificate": certificate}
