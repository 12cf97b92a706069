"""A campaign's page, and the CSV of single runs. The counts and the reports are made up."""

import csv
import io
import json
import random
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from pytest import approx

from hwcheck.campaign.audit import rendering
from hwcheck.campaign.audit.auditing import Audit, Expectations
from hwcheck.campaign.audit.html_page import plots, roofs
from hwcheck.campaign.measurement import Count, Format, Measurement
from hwcheck.engine.context import to_finding
from hwcheck.engine.outcome import Measured, passed
from hwcheck.model import NodeReport, Report
from hwcheck.report import loading
from hwcheck.report.page import Style
from tests.areas.performance.machines import Machine
from tests.campaign.samples import counts
from tests.lab.browser import Browser
from tests.support import hwcheck, write_tree

EPYC = {"cpu_model": "AMD EPYC 7742 64-Core Processor", "cpus": 128, "sockets": 2}
# Each program's FLOPs per byte, and its GFLOP/s on one core.
PROGRAMS = {"stencil": (0.4, 3.1), "dgemm": (28, 31)}
CORES = (1, 4, 16, 64, 128)


def made(program, cores, noise=1.0):
    intensity, rate = PROGRAMS[program]
    rate = noise * min(rate * cores / (1 + cores / 500), 310 * intensity)
    run = Measurement(Format("made", "made"), "the command")
    run.labels, run.command = {"app": program, "cores": str(cores)}, f"./{program} input.dat"
    run.path, run.hosts, run.hardware = f"{program}/{cores}", ["nid001"], EPYC
    run.seconds = 4000 / rate
    run.joules = run.seconds * (180 + 2.5 * cores)
    run.figures = {"steps_per_s": rate * 7}
    cycles = round(run.seconds * cores * 2.25e9)
    events = {"instructions": 9 * 10**11, "cycles": cycles, "major-faults": 0}
    lines = round(4e12 / intensity / 128)
    events.update(PAPI_FP_OPS=4 * 10**12, CAS_COUNT_RD=lines, CAS_COUNT_WR=lines)
    run.counters = {name: Count(value) for name, value in events.items()}
    return run


def sweep(**stated):
    dice = random.Random(1)
    runs = [made(p, n, dice.gauss(1, 0.03)) for p in PROGRAMS for n in CORES for _ in range(3)]
    return Audit(runs, Expectations(**stated))


def node(name="nid001", gb_per_s=(170, 170), **facts):
    def finding(check, subject, value, **evidence):
        outcome = passed("measured", **evidence)
        outcome = outcome.with_value(Measured(value, "")) if value else outcome
        return to_finding(f"performance.{check}", outcome, subject, True)

    checks = [finding("bandwidth", f"numa-{n}", each) for n, each in enumerate(gb_per_s)]
    checks += [finding("flops", f"socket-{n}", 34, total=2200, cores=64) for n in range(2)]
    return NodeReport(name, "node", {**EPYC, **facts}, checks, ["performance"])


def page_of(audit):
    return rendering.render(audit, "html", Style())


def saved(page):
    return {n: unquote(d) for n, d in re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', page)}


def test_the_metrics_lead_and_zeros_are_left_out():
    page = page_of(sweep())
    headings = re.findall(r'<th class="number" title="(.*?)"', page)
    assert headings[:2] == ["gflop_per_s", "memory_gb_per_s"] and "major-faults" not in headings
    assert page.index("<h2>Metrics") < page.index("not proven") < page.index("<svg")
    first = next(csv.DictReader(io.StringIO(saved(page)["results.runs.csv"])))
    assert float(first["gflop_per_s"]) == approx(4000 / float(first["seconds"]))
    assert "0 everywhere: major-faults" in page and "major-faults.svg" not in saved(page)
    assert list(saved(page))[2:4] == ["scaling-with-cores.svg", "rate-against-flops-per-byte.svg"]


def test_the_speed_up_is_over_the_fewest_cores():
    runs = [made("dgemm", n) for n in (2, 4, 16)] + [made("stencil", n) for n in (4, 16)]
    for run in runs:
        run.labels["a"] = str(len(run.labels["app"]))
        run.seconds = {"2": 12, "4": 8, "16": 3}[run.labels["cores"]]
    chart = plots.scaling(plots.Layout(Audit(runs).rows))
    points = [[(point.x, point.y) for point in each.points] for each in chart.series]
    assert points == [[(2, 1), (4, 1.5), (16, 4)], [(4, 2), (16, approx(16 / 3))]]
    assert chart.guides[0].corners == [(2, 1), (16, 8)]
    for run in runs:
        run.labels = {"size": run.labels["cores"]}
    assert plots.scaling(plots.Layout(Audit(runs[:3]).rows)).title == "Time against size"


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([node("nid002", (9, 9)), node("nid001.site")], [(340, 4400, "128 cores of nid001.site")]),
        ([node(f"a{n}", (n, n)) for n in (1, 2, 9)], [(4, 4400, "128 cores of 3 nodes")]),
        ([node(cpu_model="Xeon")], []),
        ([node(gb_per_s=(170, None))], []),
    ],
)
def test_roofs_are_those_of_the_same_hardware_measured_whole(nodes, expected):
    found, notes = roofs.of_rows(sweep().rows, [Report(nodes)])
    assert (found, bool(notes)) == (expected, not expected)


def test_the_roofs_are_what_the_area_measures_on_all_cores(tmp_path):
    # Each core of this machine moves 5 GB/s and does 48 GFLOP/s.
    checks = Machine(numa=(4, 4, 4, 4), sockets=2).check(tmp_path).values()
    report = Report([NodeReport("nid001", "node", EPYC, list(checks), ["performance"])])
    write_tree(tmp_path, {"node.json": json.dumps(report.to_json())})
    found, _ = roofs.of_rows(sweep().rows, [loading.merged([str(tmp_path / "node.json")])])
    assert found == [(approx(80, rel=0.02), approx(768, rel=0.02), "16 cores of nid001")]


def test_a_report_in_the_campaigns_folder_gives_the_roofs(tmp_path):
    run = made("dgemm", 128)
    run.path, run.nodes = str(tmp_path / "cores=128/A.1"), 4
    write_tree(tmp_path, {"campaign.json": '{"format": "hwcheck-campaign", "schema": 1}'})
    assert "To draw the roofs" in page_of(Audit([run]))
    files = {"node.json": json.dumps(Report([node()]).to_json()), "cut.json": '{"schema": 1,'}
    write_tree(tmp_path, files)
    page = page_of(Audit([run]))
    assert "340 GB/s and 4,400 GFLOP/s" in page and "cut.json is no valid report" in page
    assert "GFLOP/s of each node" in page and "789.8 GFLOP/s at 28 FLOPs per byte" in page


def test_one_precision_has_a_point_too():
    run = made("dgemm", 1)
    run.counters["PAPI_DP_OPS"] = run.counters.pop("PAPI_FP_OPS")
    assert "30.94 GFLOP/s at 28 FLOPs per byte" in page_of(Audit([run]))


def test_text_stays_text_and_each_saved_plot_is_xml(tmp_path):
    nasty = "<b>&'\"é"
    files = {f"cores={n},x={nasty}{n % 2}/A": counts(10**10 // n, **{"<i>": n}) for n in (1, 2, 8)}
    files["cores=8,x=a/B"] = counts(instructions=0).replace("./solver", "<script>")
    write_tree(tmp_path, files)
    page = hwcheck("audit", tmp_path, "--format=html").stdout
    assert not re.search("<script>|<i>|<b>&", page) and "&lt;script&gt;" in page
    assert "cores (logarithmic)" in page and "impossible-zero" in page
    drawings = [ElementTree.fromstring(v) for n, v in saved(page).items() if n.endswith(".svg")]
    assert len(drawings) >= 6 and "x=<b>&'\"é0" in "".join(drawings[0].itertext())


def test_the_csv_of_single_runs_has_those_that_failed_too(run, tmp_path):
    command = ("--figure=n=(.)", "--", "sh", "-c", "echo 7; test $HWCHECK_SET != C")
    run("--label=set=x", "-o", "all.runs.csv", *command)
    text = (tmp_path / "all.runs.csv").read_text()
    assert text == hwcheck("audit", "r", "--format=runs", cwd=tmp_path).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    found = [(row["label set"], row["set"], row["status"], row["merged"], row["n"]) for row in rows]
    assert [each[1:4] for each in found] == [
        ("A", "0", "true"),
        ("B", "0", "true"),
        ("C", "1", "false"),
    ]
    assert (found[0][0], found[0][4], rows[0]["page-faults"]) == ("x", "7", "")
    assert int(rows[1]["page-faults"]) > 0 and float(rows[0]["seconds"]) > 0


@pytest.mark.rig
def test_in_chromium_it_fits_a_phone_and_saves_its_files(tmp_path):
    path = tmp_path / "page.html"
    path.write_text(page_of(sweep(reports=[Report([node()])])))
    with Browser() as browser:
        browser.open(path)
        assert (browser.problems, browser.requests) == ([], [path.as_uri()])
        for width in (1280, 360):
            browser.resize(width)
            assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
        runs = browser.download("a[download='results.runs.csv']", tmp_path)
        assert len(list(csv.DictReader(io.StringIO(runs.read_text())))) == 30
        browser.open(browser.download("a[download^=rate]", tmp_path))
        assert browser.evaluate("document.querySelectorAll('circle').length") == 10
        assert any("340 GB/s and 4,400 GFLOP/s" in text for text in browser.texts("text"))
