"""The spec that the roles' variables give a node."""

import yaml
from hypothesis import given
from hypothesis import strategies as st

from hwcheck import areas, spec
from hwcheck.spec import toml
from plugins.action.hwcheck_options import ROLES, check_role
from plugins.action.hwcheck_spec import promised, to_toml
from plugins.modules import hwcheck_verify
from tests.roles.running import EVERYTHING

TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
VALUES = st.recursive(
    TEXT | st.booleans() | st.integers(-9, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
TABLE = st.dictionaries(TEXT, VALUES, max_size=3)


def spec_for(**variables):
    roles = {}
    for role in (path.parents[1] for path in ROLES.glob("*/meta/limits.yml")):
        own = {k: v for k, v in variables.items() if k.startswith(f"hwcheck_{role.name}_")}
        roles[role.name], faults = check_role(role, own)
        assert faults == []
    node = {"members": {}, "architecture": "x86_64"}
    content = toml.parse(to_toml(promised(roles, node, "/opt/papi", ["hinv.ncpu"])))
    spec.validate(content, areas.ALL)
    return content


@given(TABLE, st.lists(TABLE, min_size=1, max_size=2))
def test_any_tables_read_back_as_they_were(one, many):
    tables = {"schema": 1, "one": one, "many": many}
    assert toml.parse(to_toml(tables)) == tables


def test_the_defaults():
    papi = {"events": ["PAPI_TOT_INS"], "components": ["perf_event"]}
    tools = {"counters": {}, "perf": {}, "papi": papi, "sysstat": {}}
    assert spec_for() == {"schema": 1, **tools, "boot": {"perf_event_paranoid": 2}}


def test_every_role_on():
    with open(EVERYTHING[1][1:], encoding="utf-8") as file:
        variables = yaml.safe_load(file)
    content = spec_for(**variables, hwcheck_quiet_turbo="on", hwcheck_quiet_hugepages="unchanged")
    assert content["counters"] == {"features": ["kernel-mode", "system-wide"]}
    assert content["system"] == {"governor": "performance", "turbo": True, "numa_balancing": False}
    assert content["boot"].items() >= {"perf_event_paranoid": 0, **content["system"]}.items()
    assert [waiver["id"] for waiver in content["waive"]] == ["system.governor"]
    assert content["env"]["equals"] == {**variables["hwcheck_site_env"], "OMP_NUM_THREADS": "4"}
    assert content["job"]["setup"] == [". /etc/hwcheck/site.sh", "module load site-python/3"]
    assert {"energy", "pcp", "modules", "commands", "python", "cms"} <= set(content)


def test_an_images_spec_is_not_stale_on_a_node_that_also_counts_dram(monkeypatch, tmp_path):
    def asking_for(*domains):
        metrics = [f"perfevent.hwcounters.power.energy_{name}.value" for name in domains]
        return to_toml({"pcp": {"metrics": ["kernel.all.cpu.user", *metrics]}})

    def is_stale(*domains):
        roles = {"checker": {"enabled": True, "write_spec": True}}
        return hwcheck_verify.check_specs({"spec": asking_for(*domains), "roles": roles}, {})[
            "stale"
        ]

    (tmp_path / "spec").write_text(asking_for("pkg"))
    monkeypatch.setattr(hwcheck_verify, "NODES_SPEC", tmp_path / "spec")
    monkeypatch.setattr(hwcheck_verify, "check", lambda *_: {"rc": 0})
    assert not is_stale("pkg", "ram") and is_stale("pkg", "cores") and is_stale()
