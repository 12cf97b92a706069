"""The page in a real, headless Chromium."""

import pytest

from hwcheck import api
from hwcheck.model import Report
from tests.lab.browser import Browser
from tests.report import racks
from tests.report.fleets import fleet, hostile, node

pytestmark = pytest.mark.rig


@pytest.fixture(scope="module")
def browser():
    with Browser() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Its picture is left in the test's folder."""
    path = tmp_path / "report.html"

    def opened(report):
        path.write_text(api.render(report, "html"), "ascii")
        browser.open(path)
        return browser

    yield opened
    assert (browser.problems, browser.requests) == ([], [path.as_uri()])
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    browser.screenshot(tmp_path / "page.png")


def test_one_node_shows_its_checks_and_evidence_at_once(show):
    report = Report([node("n1", "busy")])
    page = show(report)
    assert page.texts("#verdict") == ["NOT READY"]
    assert len(page.texts("#detail tr")) == len(report.nodes[0].checks)
    assert "counters-busy" in page.texts("#detail tr")[0]
    assert page.texts("#detail pre")


def test_twelve_nodes_can_be_filtered_and_opened(show):
    page = show(fleet(12))
    assert page.texts("#exclude") == ["--exclude=nid[00003-00004,00007]"]
    assert page.texts("#rows td.number") == ["2", "1", "9"]
    page.click("[data-cause=counters-busy]")
    assert page.texts("#rows .chip") == ["nid00003", "nid00004"]
    page.enter("#by-cause", "")
    page.enter("#by-verdict", "unknown")
    assert page.texts("#shown") == ["1 of 12 shown"]
    page.enter("#by-verdict", "")
    page.click("#rows .mark.fail")
    assert all(label.startswith("counters.") for label in page.texts("#detail code"))
    page.click("#tiles i:nth-child(7)")
    assert "silent for 120 s" in page.texts("#detail")[0]


def test_five_thousand_nodes_stay_a_small_page(show, tmp_path):
    page = show(fleet(5000))
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
    assert page.texts("#rows td.number") == ["100", "50", "4850"]
    assert page.evaluate("document.documentElement.scrollHeight") < 3000
    page.enter("#name", "04903")
    assert page.texts("#rows .chip") == ["nid04903"]
    page.click("#rows .chip")
    assert "counters-busy" in page.texts("#detail")[0]
    page.enter("#name", "")


def test_markup_from_a_node_stays_text(show):
    page = show(hostile())
    page.click("#rows .chip")
    assert page.texts("img") == []
    for part in ("article", "#rows", "#detail"):
        assert "</script><img src=x onerror=alert(1)>" in page.texts(part)[0]


def test_a_rack_shows_each_distribution_and_names_its_outliers(show):
    odd = {
        7: {"speed": 0.75, "slow_in": "bandwidth numa-1", "memory": "220.1 GiB"},
        40: {"speed": [0.85, None], "slow_in": "latency"},
        **{n: {"speed": 0.8, "slow_in": "socket", "bios": "1.9"} for n in range(90, 98)},
    }
    report, _ = racks.check(
        racks.rack(200, odd=odd, noise=0.01) + racks.rack(3, racks.XEON, 201, noise=0.01)
    )
    page = show(report)
    assert page.texts("#exclude") == ["--exclude=nid[0007,0040,0090-0097]"]
    assert len(page.texts(".series svg[role=img]")) == 20
    assert page.texts(".outliers .chip")[0].startswith("nid0007 3")
    assert {text.split()[0] for text in page.texts(".outliers .unknown")} == {"nid0040"}
    slow, limit, usual = (
        page.evaluate(f"document.querySelector('.series {part}').getBoundingClientRect().x")
        for part in ("rect.fail", "line.limit", "line")
    )
    assert slow < limit < usual
    page.click(".outliers .chip")
    assert "It differs in memory (220.1 GiB, not 251.5 GiB)" in page.texts("#detail")[0]
