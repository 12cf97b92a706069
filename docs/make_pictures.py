"""Writes docs/pictures/ with Chromium: source tests/tools.sh; python -m docs.make_pictures

The pages are hwcheck's own. What they show is simulated, as in the tests.
"""

import tempfile
from pathlib import Path

from hwcheck import api
from hwcheck.areas.launch.placement import Intent, judge_placement
from hwcheck.model import Report
from tests.areas.launch import simulated
from tests.areas.launch.test_placement import report_of
from tests.campaign.test_page_rig import node, page_of, sweep
from tests.lab.browser import Browser
from tests.report import racks

FOLDER = Path(__file__).with_name("pictures")
WIDTH = 1000


def fleet() -> str:
    odd = {
        17: {"speed": 0.86, "slow_in": "bandwidth", "memory": "235.7 GiB"},
        301: {"speed": 0.67, "slow_in": "socket", "frequency_cap": "1500 MHz"},
    }
    report, _ = racks.check(racks.rack(512, odd=odd, noise=0.006, frequency_cap="2250 MHz"))
    return api.render(report, "html")


def placement() -> str:
    domains = [[n // 2, n, f"{16 * n}-{16 * n + 15}"] for n in range(4)]
    spread = [f"{8 * n}-{8 * n + 7}" for n in range(8)]
    crowded = [*spread[:4], *["32"] * 4]
    ranks = {"nid001": spread, "nid002": spread, "nid003": crowded}
    launch = simulated.launch(ranks, domains=domains, allowed="0-63")
    return api.render(report_of(judge_placement(launch, Intent())), "html")


def campaign() -> str:
    return page_of(sweep(reports=[Report([node()])]))


# Each page, and how many pixels of its top to show.
PICTURES = {fleet: 1150, placement: 775, campaign: 1095}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Browser() as browser:
        browser.resize(WIDTH)
        for make, height in PICTURES.items():
            page = Path(scratch, f"{make.__name__}.html")
            page.write_text(make(), encoding="utf-8")
            browser.open(page)
            browser.screenshot(FOLDER / f"{make.__name__}.png", height)
