"""Real Lmod and real Environment Modules, over modulefiles that are written here."""

import os
import subprocess

import pytest

from tests.areas.job.staging import printed_command, run_job, troubles
from tests.lab import module_systems
from tests.lab.cache import need_programs
from tests.support import write_tree

pytestmark = pytest.mark.rig
SYSTEMS = {"lmod": module_systems.lmod, "tmod": module_systems.environment_modules}
only_lmod = pytest.mark.parametrize("site", ["lmod"], indirect=True)
only_tmod = pytest.mark.parametrize("site", ["tmod"], indirect=True)


class Site:
    def __init__(self, folder, init):
        self.folder, self.init = folder, init
        files = {
            "core/cray-python/3.10.10": "setenv PYTHON_VERSION 3.10",
            "core/cray-python/3.9.13": "",
            "core/gcc/12": "family compiler",
            "core/intel/19": "family compiler",
            "core/perftools-base/23.09": f"prepend-path MODULEPATH {folder}/deeper",
            "core/papi/7": "conflict likwid",
            "core/likwid/5": "",
            "core/hpl/2": "prereq likwid",
            "core/broken/1": "nonsense",
            "core/.modulerc": "module-alias snake cray-python/3.9.13",
            "deeper/perftools": "",
        }
        write_tree(folder, {name: f"#%Module\n{text}" for name, text in files.items()})

    def check(self, *setup, modules="", shell="bash", **env):
        """Line 1 makes the `module` command."""
        need_programs(shell)
        script = {"dash": "sh"}.get(shell, shell)
        start = f"{'source' if shell == 'tcsh' else '.'} {self.init}/{script}"
        env = {"MODULEPATH": f"{self.folder}/core", "MODULES_AUTO_HANDLING": "0", **env}
        rest = f"[modules]\n{modules}"
        return run_job(self.folder, start, *setup, shell=shell, rest=rest, env=env)


@pytest.fixture(params=SYSTEMS)
def site(request, tmp_path):
    return Site(tmp_path, SYSTEMS[request.param]())


def test_a_healthy_job(site):
    report = site.check(
        "module purge",
        "V=3.9; export V",
        "module load cray-python/$V perftools-base",
        "module load none 2>/dev/null || module load gcc",
        "module swap gcc intel/19",
        "module load perftools likwid && module unload likwid",
        "ml papi",
        "module try-load none",
        modules="loaded = ['snake', 'intel', 'perftools', 'papi/7']\n"
        "not_loaded = ['gcc']\navailable = ['likwid']",
    )
    assert troubles(report) == {}
    assert report["modules.loaded intel"]["summary"] == "intel/19 is loaded"


@pytest.mark.parametrize("shell", ["dash", "zsh", "ksh", "tcsh"])
def test_other_shells(site, shell):
    report = site.check(
        "module load gcc", "module load gcc/13", modules="loaded=['gcc']", shell=shell
    )
    assert troubles(report) == {"job.setup line 3": ("fail", "module-unknown")}


@only_lmod
def test_a_line_that_insists_on_a_module_is_healthy_in_ksh(site):
    report = site.check("module load gcc || exit 1", modules="loaded=['gcc']", shell="ksh")
    assert troubles(report) == {}


def test_an_empty_table_needs_a_module_system(site, tmp_path):
    assert "offers" in site.check()["modules.system"]["summary"]
    report = run_job(tmp_path, rest="[modules]")
    assert troubles(report) == {"modules.system": ("absent", "no-module-system")}


@pytest.mark.parametrize(
    ("wrong", "right"),
    [("cray-pyhton/3.10.10", "cray-python/3.10.10"), ("cray-python/3.10.9", "cray-python/3.10.10")],
)
def test_a_near_name_is_suggested(site, wrong, right):
    line = site.check("set -e", f"module load {wrong}")["job.setup line 3"]
    assert line["cause"] == "module-unknown"
    assert printed_command(line) == f"module load {right}"


@pytest.mark.parametrize(
    ("before", "name", "cause"),
    [
        ("true", "perftools", "module-needs-another"),
        ("true", "hpl", "module-needs-another"),
        ("module load likwid", "papi", "module-conflict"),
    ],
)
def test_one_cause_and_its_printed_fix(site, before, name, cause):
    wanted = f"loaded = ['{name}']"
    report = site.check(before, f"module load {name}", modules=wanted)
    assert troubles(report) == {
        "job.setup line 3": ("fail", cause),
        f"modules.loaded {name}": ("blocked", None),
    }
    fix = printed_command(report["job.setup line 3"])
    assert troubles(site.check(before, fix, f"module load {name}", modules=wanted)) == {}


@only_lmod
@pytest.mark.parametrize("language", ["en_GB", "de_DE", "es_ES", "fr_FR"])
def test_each_of_lmods_refusals_has_its_cause_in_each_language(site, language):
    either = {"any/1": 'prereq_any("x", "y")', "some/1": 'load_any("x", "y")'}
    write_tree(site.folder / "core", {f"{name}.lua": text for name, text in either.items()})
    loads = ["hpl", "any", "perftools", "none", "some", "likwid gcc cray-python/3.9.13"]
    loads += ["papi", "intel", "cray-python/3.10.10"]
    no_swaps = {"LMOD_AUTO_SWAP": "no", "LMOD_DISABLE_SAME_NAME_AUTOSWAP": "yes"}
    report = site.check(*(f"module load {name}" for name in loads), LANG=language, **no_swaps)
    causes = [cause for _, cause in troubles(report).values()]
    assert causes == 3 * ["module-needs-another"] + 2 * ["module-unknown"] + 3 * ["module-conflict"]
    fixes = [printed_command(report[f"job.setup line {line}"]) for line in (2, 4, 8, 9, 10)]
    assert fixes == [
        "module load likwid",
        "module load perftools-base/23.09",
        "module unload likwid/5",
        "module unload gcc/12",
        "module unload cray-python/3.9.13",
    ]


@pytest.mark.slow
def test_a_conflict_that_the_loaded_module_declares(tmp_path):
    site = Site(tmp_path, module_systems.lmod("trixie"))
    report = site.check("module load papi", "module load likwid", LMOD_DOWNSTREAM_CONFLICTS="yes")
    assert troubles(report) == {"job.setup line 3": ("fail", "module-conflict")}
    assert printed_command(report["job.setup line 3"]) == "module unload papi/7"


def test_statuses_mislead_both_ways(site):
    (site.folder / "site.sh").write_text("module load absent\ntrue\n")
    report = site.check(
        "module load gcc | cat",
        "module load none >/dev/null 2>&1; true",
        "module load broken",
        "source site.sh",
        'eval "real_$(declare -f module)"; module() { real_module "$@"; return 1; }',
        "module load papi",
    )
    assert troubles(report) == {
        "job.setup line 2": ("fail", "module-not-loaded"),
        "job.setup line 3": ("fail", "module-unknown"),
        "job.setup line 4": ("fail", "module-broken"),
        "job.setup line 5": ("warn", "module-unknown"),
    }


@only_tmod
def test_a_module_command_that_always_returns_0_as_version_3_does(site, staged_fault):
    old = 'module() { eval "$($MODULES_CMD bash "$@")"; return 0; }'
    lines = ["module load none", "module load none || exit 1", "module load gcc || exit 1"]
    assert troubles(site.check(old, *lines)) == {
        f"job.setup line {number}": ("fail", "module-unknown") for number in (3, 4)
    }
    wanted = "loaded = ['cray-python']"
    report = site.check(old, "module load cray-pyhton/3.10.10", modules=wanted)
    staged_fault("F52", report)
    mended = site.check(old, printed_command(report["job.setup line 3"]), modules=wanted)
    assert (mended.verdict, troubles(mended)) == ("ready", {})


def test_the_table_alone_explains_and_its_fixes_work(site):
    wanted = "loaded = ['perftools-base']\nnot_loaded = ['gcc']"
    report = site.check("module load gcc", modules=wanted + "\navailable = ['lickwid']")
    assert troubles(report) == {
        "modules.loaded perftools-base": ("fail", "module-not-loaded"),
        "modules.not-loaded gcc": ("fail", "module-unwanted"),
        "modules.available lickwid": ("fail", "module-unknown"),
    }
    fixes = [printed_command(report[label]) for label in list(troubles(report))[:2]]
    assert troubles(site.check("module load gcc", *fixes, modules=wanted)) == {}


def test_a_purge_undoes_an_earlier_line(site):
    report = site.check("module load gcc", "module purge", modules="loaded = ['gcc']")
    assert troubles(report) == {
        "job.setup line 3": ("warn", "module-swapped"),
        "modules.loaded gcc": ("fail", "module-swapped"),
    }


@only_lmod
def test_lmod_swaps_a_module_out_and_succeeds(site):
    setup, wanted = ("module load gcc", "module load intel"), "loaded = ['gcc']"
    report = site.check(*setup, modules=wanted)
    assert "replaces gcc/12 with intel/19, undoing line 2" in report["job.setup line 3"]["summary"]
    check = report["modules.loaded gcc"]
    assert (check["status"], check["cause"]) == ("fail", "module-swapped")
    assert site.check(*setup, printed_command(check), modules=wanted).verdict == "ready"


@only_lmod
def test_a_stale_spider_cache(site, staged_fault):
    cache, core = site.folder / "cache", site.folder / "core"
    stamp, rc = site.folder / "stamp", site.folder / "lmodrc.lua"
    update = site.init.parent / "libexec/update_lmod_system_cache_files"
    env = {**os.environ, "HOME": str(site.folder)}
    subprocess.run([update, "-d", cache, "-t", stamp, core], check=True, env=env)
    rc.write_text(f'scDescriptT = {{ {{ dir = "{cache}", timestamp = "{stamp}" }} }}\n')
    write_tree(core, {"mine/1": "#%Module"})
    cached = {"LMOD_RC": str(rc), "LMOD_CACHED_LOADS": "yes"}
    report = site.check("module load mine", modules="loaded = ['mine']", **cached)
    assert report.result("job.setup line 2") == ("fail", "module-cache-stale")
    staged_fault("F53", report)
    fix = printed_command(report["job.setup line 2"])
    mended = site.check(fix, "module load mine", modules="loaded = ['mine']", **cached)
    assert troubles(mended) == {}


def test_module_is_defined_only_in_a_login_shell(site):
    profile = f"export MODULEPATH=~/core; . {site.init}/bash\n"
    (site.folder / ".bash_profile").write_text(profile)
    line = run_job(site.folder, "module load gcc")["job.setup line 1"]
    assert line["cause"] == "no-module-system"
    assert 'shell = "bash --login"' in line["fix"]["user"]
    assert troubles(run_job(site.folder, "module load gcc", shell="bash --login")) == {}
