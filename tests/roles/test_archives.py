"""PAPI built from Debian's source archive, and packages from a folder on a node with no network."""

import pytest
import testinfra

from tests.lab.container import Container
from tests.lab.sources import PAPI_SHA256, perfctr_archive
from tests.roles.running import only, play
from tests.roles.snapshot import difference, snapshot

pytestmark = [pytest.mark.rig, pytest.mark.slow]


def test_papi_is_built_with_its_components_and_loads_as_a_module():
    variables = {
        "hwcheck_papi_source": "archive",
        "hwcheck_papi_archive": str(perfctr_archive()),  # which is PAPI's
        "hwcheck_papi_sha256": PAPI_SHA256,
        "hwcheck_papi_version": "7.0.0",
        "hwcheck_papi_components": ["net"],
        "hwcheck_site_enabled": True,
        "hwcheck_site_lmod": True,
        "hwcheck_perf_enabled": False,
        "hwcheck_sysstat_enabled": False,
    }
    with Container() as node:
        node.write("/usr/share/config.site", "libdir='${exec_prefix}/lib64'\n")  # as SUSE's does
        node.run("echo CONFIG_SITE=/usr/share/config.site >>/etc/environment")
        fresh = snapshot(node.run)
        assert play("setup.yml", node.inventory(), **variables).said("msg: software-ready")
        assert play("setup.yml", node.inventory(), **variables).changed == 0

        host = testinfra.get_host(f"ssh://{node.name}", ssh_config=str(node.ssh_config))
        script = "module load papi/7.0.0 && command -v papi_version && papi_component_avail"
        said = host.check_output("bash --login -c %s", script)
        assert said.startswith("/opt/hwcheck/papi/7.0.0/bin/papi_version")
        assert "Name:   net" in said.partition("Active components")[2]
        assert "Name:   perf_event " in said
        assert not host.package("papi-tools").is_installed

        variables["hwcheck_papi_components"] = ["rapel"]
        played = play("setup.yml", node.inventory(), *only("papi"), fails=True, **variables)
        assert played.said("This PAPI has no component rapel")
        assert host.file("/opt/hwcheck/papi/7.0.0/lib/libpapi.so").exists

        play("undo.yml", node.inventory())
        assert difference(fresh, snapshot(node.run)) == []


def test_packages_come_from_a_folder_when_there_is_no_network(tmp_path):
    folder = tmp_path / "debs"
    folder.mkdir()
    with Container(options=[f"--volume={folder}:/debs"]) as online:
        download = "apt-get install -y --no-install-recommends -d -o Dir::Cache::archives=/debs"
        online.run(f"apt-get update && {download} sysstat numactl")
    with Container(network="none") as node:
        node.put(folder, "/srv/debs")
        failed = play("setup.yml", node.inventory(), *only("sysstat"), fails=True)
        assert failed.said("Installing sysstat, numactl failed")
        local = {"hwcheck_base_package_folder": "/srv/debs"}
        play("setup.yml", node.inventory(), *only("sysstat"), **local)
        assert node.run("systemctl is-active sysstat; which numastat").stdout.startswith("active")
