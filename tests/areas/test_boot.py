"""The area boot, on staged files. tests/roles/test_lasting.py holds it against real boots."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwcheck.node.boot import tuned
from hwcheck.proofs import next_boot
from tests.support import FakeNode, findings

THP = "/sys/kernel/mm/transparent_hugepage/enabled"
POLICY = "/sys/devices/system/cpu/cpufreq/policy0"
OURS = "/etc/sysctl.d/99-zz-hwcheck.conf"
NODE = {
    "/run/systemd/system/x": "",
    "/proc/sys/kernel/perf_event_paranoid": "0",
    "/proc/sys/kernel/numa_balancing": "0",
    THP: "always [madvise] never",
    f"{POLICY}/scaling_governor": "performance",
    f"{POLICY}/scaling_available_governors": "performance powersave",
    "/sys/devices/system/cpu/cpufreq/boost": "0",
    "/proc/cpuinfo": "model name : AMD EPYC",
    OURS: "kernel.perf_event_paranoid = 0",
}
CLOSE = "kernel.perf_event_paranoid = 3"


def enabled(unit):
    return {f"/etc/systemd/system/multi-user.target.wants/{unit}.service": ""}


def profile(text, **others):
    files = {f"/usr/lib/tuned/{name}/tuned.conf": each for name, each in others.items()}
    files.update({"/etc/tuned/active_profile": "site", "/etc/tuned/site/tuned.conf": text})
    return {**files, **enabled("tuned")}


def undone(tmp_path, files, table=None, **modes):
    """Returns the file that undoes each setting."""
    node = FakeNode(tmp_path, {**NODE, **files})
    for script in tmp_path.glob("etc/rc.local"):
        script.chmod(0o755)
    found = findings(node, "boot", {"boot": table or {}}, **modes).values()
    assert {each.status for each in found} <= {"pass", "warn"}
    return {f.subject: f.evidence.get("file") for f in found if f.cause == "undone-at-boot"}


SITE = "/etc/tuned/site/tuned.conf"
ONDEMAND = "/lib/systemd/set-cpufreq"
SYSCTLS = "[sysctl]\nvm.swappiness=10"


@pytest.mark.parametrize(
    "files, setting, file",
    [
        ({"/etc/sysctl.d/zz.conf": CLOSE}, "perf_event_paranoid", "/etc/sysctl.d/zz.conf"),
        (
            {"/usr/lib/sysctl.d/z.conf": " -kernel/perf_event_paranoid=1\r"},
            "perf_event_paranoid",
            "/usr/lib/sysctl.d/z.conf",
        ),
        (
            {"/etc/sysctl.conf": CLOSE, **profile(SYSCTLS)},
            "perf_event_paranoid",
            "/etc/sysctl.conf",
        ),
        (
            {"/etc/sysctl.conf": CLOSE, **enabled("tuned")},
            "perf_event_paranoid",
            "/etc/sysctl.conf",
        ),
        (
            {"/etc/tuned/tuned-main.conf": "reapply_sysctl = 0", **profile(f"[sysctl]\n{CLOSE}")},
            "perf_event_paranoid",
            SITE,
        ),
        (
            profile("[main]\ninclude=hpc", hpc="[vm]\ntransparent_hugepages=always # why"),
            "hugepages",
            "/usr/lib/tuned/hpc/tuned.conf",
        ),
        (
            profile("[main]\ninclude=site", site="[cpu]\nboost=1"),
            "turbo",
            "/usr/lib/tuned/site/tuned.conf",
        ),
        (profile("[cpu]\ngovernor=conservative|powersave"), "governor", SITE),
        (
            profile(
                "[variables]\nv=1\n[a]\ntype=sysctl\ncpuinfo_regex=AMD\nkernel.numa_balancing=${v}"
            ),
            "numa_balancing",
            SITE,
        ),
        ({"/etc/rc.local": f"echo 'never' > {THP}"}, "hugepages", "/etc/rc.local"),
        ({"/etc/rc.local": "sysctl -w kernel.numa_balancing=1"}, "numa_balancing", "/etc/rc.local"),
        (
            {"/etc/tmpfiles.d/a.conf": f"w {THP} - - - - never"},
            "hugepages",
            "/etc/tmpfiles.d/a.conf",
        ),
        (
            {"/etc/sysfs.conf": f"{THP[5:]} = never", **enabled("sysfsutils")},
            "hugepages",
            "/etc/sysfs.conf",
        ),
        (
            {
                "/etc/sysconfig/cpupower": 'CPUPOWER_START_OPTS="frequency-set -g powersave"',
                **enabled("cpupower"),
            },
            "governor",
            "/etc/sysconfig/cpupower",
        ),
        ({"/etc/rc.local": "cpupower frequency-set -g powersave"}, "governor", "/etc/rc.local"),
        ({**enabled("ondemand"), ONDEMAND: ""}, "governor", ONDEMAND),
        ({"/proc/cmdline": "ro transparent_hugepage=always"}, "hugepages", "/proc/cmdline"),
    ],
)
def test_the_file_that_undoes_a_setting_is_named(tmp_path, files, setting, file):
    assert undone(tmp_path, files) == {setting: file}


@pytest.mark.parametrize(
    "files",
    [
        {"/etc/sysctl.d/10-early.conf": CLOSE},
        {"/etc/sysctl.d/zz.conf": f"# {CLOSE}\n;{CLOSE}"},
        {"/etc/sysctl.d/zz.conf": "kernel.perf_event_paranoid = -1"},
        {"/etc/sysctl.d/zz.conf": "", "/usr/lib/sysctl.d/zz.conf": CLOSE},
        {"/etc/sysctl.d/zz.conf.rpmsave": CLOSE, "/run/sysctl.d/zz.conf": CLOSE},
        {"/etc/sysctl.conf": CLOSE},
        {"/etc/sysctl.conf": CLOSE, **profile("[cpu]\ngovernor=performance")},
        {"/etc/sysctl.conf": CLOSE, "/etc/tuned/active_profile": "site", SITE: SYSCTLS},
        profile(f"[sysctl]\n{CLOSE}"),  # tuned applies the drop-ins after it.
        profile("[vm]\nuname_regex=aarch64\ntransparent_hugepages=never"),
        profile("[vm]\nenabled=false\ntransparent_hugepages=never"),
        profile("[main]\ninclude=a\n[vm]\nreplace=1", a="[vm]\ntransparent_hugepages=never"),
        profile("[main]\ninclude=a\n[cpu]\ndrop=boost", a="[cpu]\nboost=1"),
        profile("[cpu]\ngovernor=ondemand\nno_turbo=0"),  # This node has neither.
        {
            **profile("[vm]\ntransparent_hugepages=never"),
            "/proc/cmdline": "transparent_hugepage=madvise",
        },
        {
            **profile("[vm]\ntransparent_hugepages=never"),
            "/etc/tuned/post_loaded_profile": "b",
            "/etc/tuned/profiles/b/tuned.conf": "[vm]\ntransparent_hugepages=madvise",
        },
        enabled("ondemand"),  # A link that an upgrade from Ubuntu 20.04 has left.
        {OURS: "kernel.perf_event_paranoid = 2", "/run/hwcheck-job-access": ""},
        {"/etc/rc.local": f"# echo never > {THP}"},
        {"/etc/sysctl.d/zz.conf": CLOSE, "/run/systemd/container": "podman"},
    ],
)
def test_what_does_not_stand_at_boot_is_no_alarm(tmp_path, files):
    assert undone(tmp_path, files) == {}


def test_a_setting_that_the_spec_names_must_be_set_by_a_file(tmp_path):
    table = {"perf_event_paranoid": 2, "hugepages": "madvise", "nmi_watchdog": False}
    assert undone(tmp_path, {}, table) == {"hugepages": None}  # It has no watchdog.
    assert undone(tmp_path, {}, {"perf_event_paranoid": 2, "exactly": True}) == {
        "perf_event_paranoid": OURS
    }


def test_an_images_files_are_judged_without_its_hosts_settings(tmp_path):
    files = {"/etc/sysctl.d/zz.conf": CLOSE, "/proc/cmdline": "transparent_hugepage=never"}
    expected = {"perf_event_paranoid": "/etc/sysctl.d/zz.conf"}
    assert undone(tmp_path, files, {"perf_event_paranoid": 2}, image=True) == expected


def test_under_selinux_tmpfiles_sets_no_sysctl(tmp_path):
    files = {"/etc/tmpfiles.d/a.conf": "w /proc/sys/kernel/numa_balancing - - - - 0"}
    table = {"numa_balancing": False}
    assert undone(tmp_path, files, table) == {}
    assert undone(tmp_path, {"/sys/fs/selinux/enforce": "1"}, table) == {"numa_balancing": None}


def test_a_file_that_cannot_be_read_is_named_and_nothing_passes(tmp_path):
    index = "hwcheck saved tree, format 1\nEACCES /etc/sysctl.d/zz.conf"
    node = FakeNode(tmp_path, {**NODE, "/etc/sysctl.d/zz.conf": "", "/hwcheck-saved.txt": index})
    found = findings(node, "boot", {"boot": {"perf_event_paranoid": 2}})
    assert [each.cause for each in found.values()] == ["boot-file-unreadable"] * 2
    assert "/etc/sysctl.d/zz.conf" in found["boot.files"].summary


@pytest.mark.parametrize("closed", ["/etc/sysctl.d", "/etc/tuned", "/etc/tuned/site", "/etc/rc.d"])
def test_a_folder_that_is_closed_to_the_user_is_named(tmp_path, closed):
    files = {**NODE, **profile(SYSCTLS), "/etc/rc.d/rc.local": ""}
    shown = {path: text for path, text in files.items() if not path.startswith(f"{closed}/")}
    node = FakeNode(tmp_path, shown)
    (tmp_path / closed[1:]).mkdir(parents=True)
    node.allows = lambda path, mode: path != closed
    found = findings(node, "boot", {"boot": {"perf_event_paranoid": 2}})
    assert [each.cause for each in found.values()] == ["boot-file-unreadable"] * 2
    assert found["boot.files"].summary == f"{closed} cannot be read"


def test_a_script_that_only_root_may_run_races_with_our_unit(tmp_path):
    files = {"/etc/hwcheck/quiet.conf": f"w {THP} - - - - madvise", **enabled("hwcheck-quiet")}
    node = FakeNode(tmp_path, {**NODE, **files, "/etc/rc.local": f"echo never >{THP}"})
    node.allows = lambda path, mode: path != "/etc/rc.local"
    for mode, file in ((0o644, "/etc/hwcheck/quiet.conf"), (0o744, "/etc/rc.local")):
        (tmp_path / "etc/rc.local").chmod(mode)
        found = findings(node, "boot", {"boot": {"hugepages": "madvise"}})
        assert found["boot.lasts hugepages"].evidence["file"] == file


def test_nobody_is_told_to_edit_a_file_that_setup_replaces(tmp_path):
    node = FakeNode(tmp_path, {**NODE, OURS: "kernel.perf_event_paranoid = 2"})
    found = findings(node, "boot", {"boot": {}})
    assert "in the inventory" in found["boot.lasts perf_event_paranoid"].fix["admin"]


@pytest.mark.parametrize(
    "files, place",
    [
        ({}, "in /etc/sysctl.d;"),
        ({"/etc/sysctl.conf": CLOSE, "/etc/sysctl.d/zz.conf": CLOSE}, "in /etc/sysctl.conf,"),
        ({"/usr/lib/sysctl.d/99-vendor.conf": CLOSE}, "sorts after 99-vendor.conf;"),
    ],
)
def test_the_advice_for_a_sysctl_names_a_place_that_works(tmp_path, files, place):
    node = FakeNode(tmp_path, files)
    assert place in next_boot.sysctl_advice(node, "kernel.perf_event_paranoid", 2)


WORD = st.text("abc./_1", min_size=1, max_size=5)


@given(st.dictionaries(WORD, st.dictionaries(WORD, WORD)), st.sampled_from(["", " # a=b", "\r"]))
def test_a_profile_reads_back_as_written(written, ending):
    lines = []
    for title, options in written.items():
        lines += [f"[{title}]", "", *(f"{key} = {value}" for key, value in options.items())]
    assert tuned.sections("\n".join(line + ending for line in lines)) == {"": {}, **written}
