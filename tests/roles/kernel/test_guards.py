"""The scripts' guards, run by the real shell on a temporary folder."""

import os
import subprocess
import tarfile

from tests.lab.cache import CHECKOUT, need_root

OURS = "### BEGIN hwcheck\ntitle ours\nkernel /hwcheck-vmlinuz-1 ro\n"
STOCK = "title stock\n\tkernel /vmlinuz-2 ro\n"
END = "### END hwcheck\n"


def shell(script, command, **variables):
    """What it said against going on."""
    text = (CHECKOUT / "roles/kernel/files" / script).read_text()
    done = subprocess.run(
        ["sh", "-euc", f'umask 022; die() {{ echo "$*" >&2; exit 1; }}\n{text}\n{command}'],
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )
    assert bool(done.returncode) == bool(done.stderr)
    return done.stderr


def test_a_block_that_would_take_other_entries_along_is_refused(tmp_path):
    (tmp_path / "menu").write_text(OURS + STOCK)
    assert "lost the line" in shell("loader.sh", "check_block", MENU=tmp_path / "menu")
    for whole in (STOCK, OURS + END + STOCK):
        (tmp_path / "menu").write_text(whole)
        assert not shell("loader.sh", "check_block", MENU=tmp_path / "menu")


def test_a_build_that_a_user_could_replace_is_refused(tmp_path):
    need_root("a folder of another user's")

    def look():
        return shell("build-state.sh", ":", BUILD_DIR=tmp_path / "builds", KEY="key")

    assert not look()
    (tmp_path / "builds/key").mkdir(parents=True)
    (tmp_path / "builds").chmod(0o777)
    assert "builds, and so replace" in look()
    (tmp_path / "builds").chmod(0o1777)
    assert not look()
    os.chown(tmp_path / "builds/key", 54321, 54321)
    assert "builds/key, and so replace" in look()


def test_a_source_is_unpacked_for_root_alone_to_write(tmp_path):
    member = tarfile.TarInfo("Makefile")
    member.mode = 0o666
    with tarfile.open(tmp_path / "source", "w:gz") as archive:
        archive.addfile(member)
    assert not shell("common.sh", 'untar "$TOP/source" "$TOP/tree"', TOP=tmp_path)
    assert (tmp_path / "tree/Makefile").stat().st_mode & 0o777 == 0o644
