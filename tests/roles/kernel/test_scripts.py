"""Single functions of the role's scripts, in a real shell."""

import subprocess

import pytest

from plugins.module_utils.hwcheck_jobs import JOB_KEEPERS, JOB_PARENTS
from tests.lab.cache import CHECKOUT

FILES = CHECKOUT / "roles/kernel/files"
STOCK = "title Stock\nkernel /vmlinuz-1 ro\n"
UPDATE = "title Update\nkernel /vmlinuz-2 ro\n"
OURS = "title Ours\nkernel /hwcheck-vmlinuz-1 ro\n"
MEMTEST = "title Memtest\nkernel /memtest86+\n"


def shell(script, lines):
    text = f"{(FILES / script).read_text()}\n{lines}"
    return subprocess.run(["sh", "-ec", text], capture_output=True, text=True, check=True).stdout


def reboot_refusal(proc, settings):
    script = (FILES / "spare-jobs.sh").read_text().replace("/proc/", f"{proc}/")
    node = f'{settings}; die() {{ echo "$1"; exit; }}; trial_token() {{ echo "${{BOOTED-}}"; }}'
    return subprocess.check_output(["sh", "-euc", f"{node}\n{script}"], text=True)


@pytest.mark.parametrize("dracut, argument", [("false", " init=/timer\n"), ("true", "")])
def test_no_init_argument_where_a_copy_of_it_would_not_boot(dracut, argument):
    node = f"TIMER=/timer; find_init() {{ INIT=systemd; }}; have() {{ {dracut}; }}"
    has_init = shell("timer.sh", "[ ! -x /sbin/init ] || echo yes")
    assert shell("timer.sh", f"{node}; timer_argument ro") == (argument if has_init else "")


@pytest.mark.parametrize(
    "title, settings, reboots",
    [
        ("slurmstepd: [17.batch]", "DESPITE_JOBS= TOKEN=new", False),
        ("slurmstepd: [17.extern]", "DESPITE_JOBS=", False),
        ("slurmstepd: [17.batch]", "DESPITE_JOBS=yes TOKEN=new", True),
        ("slurmstepd: [17.batch]", "DESPITE_JOBS= TOKEN=begun BOOTED=begun", True),
        ("/usr/sbin/slurmstepd\0infinity", "DESPITE_JOBS= TOKEN=new", True),
    ],
)
def test_no_reboot_under_a_job(tmp_path, title, settings, reboots):
    (tmp_path / "9").mkdir()
    (tmp_path / "9/cmdline").write_text(f"{title}\0")
    assert bool(reboot_refusal(tmp_path, settings)) != reboots


@pytest.mark.parametrize(
    "daemon, uid, childs_uid, is_job",
    [
        *((name, 0, 0, True) for name in JOB_KEEPERS),
        *((name, 0, 1000, True) for name in JOB_PARENTS),
        *((name, 0, 0, False) for name in JOB_PARENTS),
        *((name, 1000, 1000, False) for name in [*JOB_KEEPERS, *JOB_PARENTS]),
        ("sshd", 0, 1000, False),
    ],
)
def test_no_reboot_under_a_job_of_another_scheduler(tmp_path, daemon, uid, childs_uid, is_job):
    for pid, parent, name, user in (9, 1, daemon, uid), (10, 9, "bash", childs_uid):
        (tmp_path / str(pid)).mkdir()
        status = f"Name:\t{name}\nPid:\t{pid}\nPPid:\t{parent}\nUid:\t{user}\t0\t0\t0\n"
        (tmp_path / f"{pid}/status").write_text(status)
    refusal = reboot_refusal(tmp_path, "DESPITE_JOBS= TOKEN=new")
    if is_job:
        assert f"a job of {(JOB_KEEPERS | JOB_PARENTS)[daemon]}," in refusal
    else:
        assert not refusal


@pytest.mark.parametrize("rest, default", [(STOCK + MEMTEST, 1), (MEMTEST, 0), ("", 0)])
def test_the_restored_default_is_always_a_kernel(tmp_path, rest, default):
    menu = tmp_path / "menu"
    menu.write_text(f"#hwcheck# default=0\n<\ndefault 1\n{UPDATE}{OURS}>\n{rest}")
    restored = shell("loader-legacy.sh", f"MENU={menu} BEGIN='<' END='>'; legacy_original")
    assert restored == f"default={default}\n{UPDATE}{rest}"
