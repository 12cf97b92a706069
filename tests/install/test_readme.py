"""The README's first screen shows what hwcheck really says."""

import pytest

from tests.install.support import in_readme, readme_blocks


@pytest.mark.rig
def test_the_output_is_that_of_a_stock_debian_kernel(arm_guest):
    command = in_readme("python3 -m hwcheck --only counters")
    arm_guest.run("sysctl kernel.perf_event_paranoid=3", check=True)  # As it boots.
    done = arm_guest.run(command.replace("python3 -m hwcheck", "/hwcheck"), user="alice")
    assert (done.returncode, done.stdout) == (1, readme_blocks("text")[0])
