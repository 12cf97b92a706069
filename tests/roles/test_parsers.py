"""What the modules read on a node, and the choice of packages to remove."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.action.hwcheck_verify import judge
from plugins.module_utils import hwcheck_survey as survey
from plugins.module_utils.hwcheck_apt import parse_relations
from plugins.module_utils.hwcheck_managers import Package
from plugins.module_utils.hwcheck_packages import brought_by, removable
from plugins.module_utils.hwcheck_rpm import (
    dnf_additions,
    outermost_first,
    rich_dependency_names,
    solvables,
)
from plugins.module_utils.hwcheck_system import without_logins

NAMES = st.sampled_from("abcdefg")
GRAPHS = st.dictionaries(NAMES, st.lists(st.sets(NAMES, min_size=1, max_size=2), max_size=3))


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return str(root)


@given(GRAPHS, st.sets(NAMES))
def test_removal_breaks_no_package_and_keeps_none_for_nothing(needs, candidates):
    graph = {name: Package({name}, clauses, []) for name, clauses in needs.items()}
    leaving = removable(candidates, graph)
    staying = set(graph) - leaving
    assert leaving <= candidates
    needed = [choices for name in staying for choices in needs[name]]
    assert all(choices & staying for choices in needed if choices & set(graph))
    assert all(any(kept in choices for choices in needed) for kept in staying & candidates)


def test_what_somebody_else_installed_meanwhile_did_not_come_with_ours():
    needs = {"papi": [{"libpfm"}], "libpfm": [], "vim": [{"libgpm"}, {"libpfm"}], "libgpm": []}
    graph = {name: Package({name}, clauses, []) for name, clauses in needs.items()}
    assert brought_by({"papi"}, set(graph), graph) == {"papi", "libpfm"}


def test_an_alternative_that_stays_lets_ours_go():
    graph = {
        "base": Package({"base"}, [{"awk"}], []),
        "mawk": Package({"mawk", "awk"}, [], []),
        "gawk": Package({"gawk", "awk"}, [], []),
    }
    assert removable({"gawk"}, graph) == {"gawk"}


@given(st.lists(st.lists(st.from_regex(r"[a-z][a-z0-9.+-]+", fullmatch=True), min_size=1)))
def test_dpkgs_relations(clauses):
    field = ", ".join(" | ".join(f"{name}:any (>= 1:2~b)" for name in names) for names in clauses)
    assert parse_relations(field) == [set(names) for names in clauses]


def test_rpms_rich_dependencies():
    assert rich_dependency_names("libc.so.6()(64bit)") == ["libc.so.6()(64bit)"]
    assert {"perl(Carp)", "b"} <= set(rich_dependency_names("(perl(Carp) if (b or c))"))


@given(st.lists(st.from_regex(r"[a-z][a-z0-9.+_-]{0,60}", fullmatch=True), min_size=3))
def test_dnfs_table_gives_what_is_installed_and_not_what_is_upgraded_or_replaced(names):
    def row(name):  # as dnf wraps a long one
        return f" {name:<20}" + (f"\n{'':21}" if len(name) > 20 else "") + " x86_64 1-1 epel 9 k\n"

    asked, upgraded, *others = names
    table = f"Installing:\n{row(asked)}     replacing  old.noarch 0-1\nUpgrading:\n{row(upgraded)}"
    table += f"Installing dependencies:\n{''.join(map(row, others))}\nTransaction Summary\n"
    assert dnf_additions(table) == {asked, *others}


def test_no_package_is_erased_before_one_that_needs_it():
    needs = {"devel": "papi libs", "papi": "libs papi", "libs": "conf", "conf": "libs", "tree": ""}
    graph = {name: Package({name}, [{n} for n in needs[name].split()], []) for name in needs}
    layers = [["devel", "tree"], ["papi"], ["conf", "libs"]]
    assert list(outermost_first(set(graph), graph)) == layers


def test_zyppers_xml_gives_what_is_installed_and_not_what_is_upgraded():
    xml = '<to-install>\n<solvable kind="package" name="g++" edition="1"/></to-install>'
    xml += '<to-upgrade><solvable kind="package" name="libpfm4"/></to-upgrade>'
    assert solvables(xml, "to-install") == {"g++"}


def test_no_login_of_a_repository_is_shown():
    said = "Cannot read 'https://u:p%40w@mirror/a?token=1' (http://mirror/b)"
    assert without_logins(said) == "Cannot read 'https://mirror/a' (http://mirror/b)"
    assert without_logins("proxy_password: a b\nx") == "proxy_password: [hidden]\nx"


def test_a_module_is_uninstalled_only_if_it_was_built(tmp_path):
    files = {
        "lib/modules/6/modules.order": "kernel/rapl.ko\nkernel/intel-uncore.ko\nkernel/msr.ko\n",
        "lib/modules/6/modules.dep": "kernel/msr.ko.zst: kernel/rapl.ko.zst\n",
    }
    wanted, root = ["msr", "intel_uncore", "amd_uncore", "rapl"], write(tmp_path, files)
    assert survey.uninstalled_modules("6", wanted, root) == ["intel_uncore", "rapl"]


@given(st.text())
def test_any_os_release_is_read(noise):
    text = f"\ufeffID='sles'\r\n{noise}\nVERSION_ID=\"15.5\"\r\n"
    assert survey.parse_os_release(text)["VERSION_ID"] == "15.5"


def test_the_sites_paranoid_is_the_one_that_systemd_would_set(tmp_path):
    root = write(
        tmp_path,
        {
            "usr/lib/sysctl.d/90-vendor.conf": "kernel.perf_event_paranoid = 4\n",
            "etc/sysctl.d/90-vendor.conf": "# kernel.perf_event_paranoid = 3\n",
            "etc/sysctl.d/10-early.conf": "kernel.perf_event_paranoid = 1\n",
            "etc/sysctl.d/50-site.conf": " -kernel/perf_event_paranoid=-1 \r\n",
            "etc/sysctl.d/99-zz-hwcheck.conf": "kernel.perf_event_paranoid = 2\n",
        },
    )
    assert survey.site_paranoid(root) == {"value": -1, "file": "/etc/sysctl.d/50-site.conf"}


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [(["0-1", "2-3"], True), (["0-1", "2-3", ""], True), ("0123", False), (["0-3"], False)],
)
def test_whether_each_socket_is_one_numa_node(tmp_path, nodes, expected):
    files = {f"cpu/cpu{cpu}/topology/physical_package_id": cpu // 2 for cpu in range(4)}
    files.update({f"node/node{number}/cpulist": cpus for number, cpus in enumerate(nodes)})
    root = write(tmp_path, {f"sys/devices/system/{name}": f"{files[name]}\n" for name in files})
    assert survey.one_numa_node_per_socket(root) == expected


def test_the_sites_limits(tmp_path):
    root = write(
        tmp_path,
        {
            "etc/security/limits.conf": "* - memlock unlimited # IB\n#* soft nofile 9\n",
            "etc/security/limits.d/a.conf": "*\tsoft\tmemlock\t64\r\n@staff hard nofile 5\n",
        },
    )
    assert survey.site_limits(root) == {"soft memlock": 64, "hard memlock": -1}


@pytest.mark.parametrize(
    "stdout", ["", "[]", '{"nodes": []}', '{"nodes": [{"verdict": "ready"', '{"nodes": [3]}']
)
def test_a_broken_report_is_never_ready(stdout):
    judged = judge({"rc": 0, "stdout": stdout, "stderr": "Killed\x1b[2J"})
    assert (judged["failed"], judged["verdict"]) == (True, "unknown")
    assert "Killed?[2J" in judged["msg"]
