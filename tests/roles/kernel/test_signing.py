"""How the controller reads a site's certificate and key, and a kernel that it cannot sign."""

import tarfile

import pytest
from ansible.errors import AnsibleActionFail
from cryptography.hazmat.primitives.serialization import Encoding

from plugins.action.hwcheck_kernel_sign import check_key, read_certificates, sign
from tests.lab.cache import need_programs
from tests.roles.kernel.signing import new_signer


@pytest.fixture(scope="module")
def signer(tmp_path_factory):
    key, certificate = new_signer(tmp_path_factory.mktemp("keys")).values()
    return key, certificate, read_certificates(certificate)[0]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_pem_file_gives_each_certificate_whatever_stands_between(signer, tmp_path, newline):
    pem = b"subject=CN = Kernels\n" + signer[2].public_bytes(Encoding.PEM)
    (tmp_path / "chain").write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", newline) * 2)
    assert read_certificates(tmp_path / "chain") == [signer[2]] * 2


def test_a_key_and_a_certificate_that_were_swapped_are_named(signer):
    key, certificate, parsed = signer
    with pytest.raises(AnsibleActionFail, match=r"site\.key is no certificate"):
        read_certificates(key)
    with pytest.raises(AnsibleActionFail, match=r"site\.der is no PEM key"):
        check_key(certificate, parsed)


def test_a_kernel_that_is_no_efi_program_names_the_options(signer, tmp_path):
    need_programs("sbsign")
    (tmp_path / "image").write_bytes(bytes(4096))
    with tarfile.open(tmp_path / "kernel.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "image", "vmlinuz")
    with pytest.raises(AnsibleActionFail, match="EFI_STUB"):
        sign(tmp_path / "kernel.tar.gz", signer[0], signer[2])
