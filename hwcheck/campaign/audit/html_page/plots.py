"""What a campaign's page plots: each figure, the scaling, and the rate against the intensity."""

import re
from collections.abc import Sequence

from hwcheck.campaign.audit.html_page import chart
from hwcheck.campaign.audit.html_page.chart import Chart, Guide, Point, Series
from hwcheck.campaign.audit.html_page.roofs import Roof
from hwcheck.campaign.audit.merge import Row
from hwcheck.campaign.audit.spread import Spread, amount
from hwcheck.campaign.audit.trends import numeric_labels

# Labels of which more should make the same work quicker.
_RESOURCE = re.compile(
    r"(\w+[_-]|n|num)?(cores|cpus|threads|ranks|tasks|procs|processes|nodes|sockets|gpus|pes)|np|omp"
)
_LOWEST, _HIGHEST = 1e-30, 1e30


class Layout:
    """Places the rows along a label that is a number in all of them, or else in their order.

    Rows whose other labels are the same form a series.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        numbers = list(map(numeric_labels, rows))
        varying = [
            key
            for key in numbers[0]
            if all(abs(each.get(key, _HIGHEST)) < _HIGHEST for each in numbers)
            and len({each[key] for each in numbers}) > 1
        ]
        given = [key for key in varying if key in rows[0].labels]
        self.name = next(iter([*filter(_is_resource, given), *varying]), "")
        self.xs = [each[self.name] if self.name else place for place, each in enumerate(numbers, 1)]
        labels = [set(row.labels.items()) for row in rows]
        self._common = set.intersection(*labels)
        names = [",".join(self._own_labels(row).values()) for row in rows]
        self.scale = chart.of_labels(self.name, self.xs) if self.name else chart.of_names(names)
        self._series_of = [self._series_name(row) if self.name else "" for row in rows]
        self._numbers = {name: n for n, name in enumerate(dict.fromkeys(self._series_of))}

    def _own_labels(self, row: Row) -> dict[str, str]:
        return dict(item for item in row.labels.items() if item not in self._common)

    def _series_name(self, row: Row) -> str:
        own = self._own_labels(row).items()
        variant = [f"#{row.variant}"] if row.variant and self.name in row.labels else []
        return ", ".join([*variant, *(f"{key}={text}" for key, text in own if key != self.name)])

    def series(self, points: Sequence[Point | None]) -> list[Series]:
        """Returns the rows' points by series, each in the order of the label."""
        found: dict[str, Series] = {}
        for place in sorted(range(len(points)), key=self.xs.__getitem__):
            name, point = self._series_of[place], points[place]
            if point:
                found.setdefault(name, Series(name, self._numbers[name], [])).points.append(point)
        return sorted(found.values(), key=lambda each: each.number)

    def points(self, spreads: Sequence[Spread | None]) -> list[Point | None]:
        return [
            Point(x, each.mean, each.min, each.max, row.trusted, f"{row.name}: {amount(each.mean)}")
            if each
            else None
            for x, row, each in zip(self.xs, self.rows, spreads, strict=True)
        ]


def _is_resource(label: str) -> bool:
    return bool(_RESOURCE.fullmatch(label.lower()))


def of_figure(layout: Layout, title: str, spreads: Sequence[Spread | None]) -> Chart:
    ends = [end for each in spreads if each for end in (each.min, each.max)]
    series = layout.series(layout.points(spreads))
    is_wide = layout.scale.is_logarithmic and _LOWEST < 100 * min(ends) < max(ends)
    scale = chart.logarithmic("logarithmic", ends) if is_wide else chart.linear("", ends)
    return Chart(title, layout.scale, scale, series, bool(layout.name))


def scaling(layout: Layout) -> Chart | None:
    """Returns the speed-up with cores and their like, or the time along any other label."""
    times = [row.figures.get("seconds") for row in layout.rows]
    points = layout.points([each if each and each.min > _LOWEST else None for each in times])
    series = [each for each in layout.series(points) if len({p.x for p in each.points}) > 1]
    if not (layout.name and series):
        return None
    title, quantity, guides, notes = f"Time against {layout.name}", "seconds", [], []
    if _is_resource(layout.name) and min(layout.xs) > 0:
        least, most = min(layout.xs), max(layout.xs)
        series = [_speed_up(each, least) for each in series]
        title, quantity = f"Scaling with {layout.name}", f"speed-up over {layout.name}={least:g}"
        guides = [Guide("ideal, for a fixed amount of work", [(least, 1), (most, most / least)])]
        if any(each.points[0].x > least for each in series):
            notes = ["A series that starts further right is taken to start on the ideal line."]
    ends = [end for each in series for point in each.points for end in (point.low, point.high)]
    if layout.scale.is_logarithmic:
        ends = [point.y for each in series for point in each.points] if guides else ends
        ends += [y for guide in guides for _, y in guide.corners]
        scale = chart.logarithmic(quantity, ends, 2 if guides else 10)
    else:
        scale = chart.linear(quantity, ends + [y for guide in guides for _, y in guide.corners])
    return Chart(title, layout.scale, scale, series, True, guides, True, notes)


def _speed_up(times: Series, least: float) -> Series:
    first = times.points[0]
    base = first.y * first.x / least
    points = []
    for each in times.points:
        gain = base / each.y
        about = f"{each.about} s; speed-up {gain:.3g}, {gain * least / each.x:.0%} of the ideal"
        is_trusted = each.trusted and first.trusted
        points.append(Point(each.x, gain, base / each.high, base / each.low, is_trusted, about))
    return Series(times.name, times.number, points)


def rate_and_intensity(row: Row) -> tuple[Spread, float] | None:
    """Returns the row's GFLOP/s and its FLOPs per byte, if it counted both."""
    means = {name: each.mean for name, each in row.figures.items() if each.mean > _LOWEST}
    if "gflop_per_s" in means and "flops_per_byte" in means:
        return row.figures["gflop_per_s"], means["flops_per_byte"]
    # Another tool may have counted one precision only.
    for rate in ("double_gflop_per_s", "single_gflop_per_s"):
        if rate in means and "memory_gb_per_s" in means:
            return row.figures[rate], means[rate] / means["memory_gb_per_s"]
    return None


def roofline(layout: Layout, roofs: Sequence[Roof], notes: list[str]) -> Chart:
    """Returns the rate of one node against the FLOPs for each byte, under the measured roofs."""
    points: list[Point | None] = []
    most_nodes = 1
    for x, row in zip(layout.xs, layout.rows, strict=True):
        counted = rate_and_intensity(row)
        if not counted:
            points.append(None)
            continue
        rate, intensity = counted
        nodes = max(run.nodes for run in row.runs)
        most_nodes = max(most_nodes, nodes)
        mean, low, high = (each / nodes for each in (rate.mean, rate.min, rate.max))
        about = f"{row.name}: {amount(mean)} GFLOP/s at {amount(intensity)} FLOPs per byte"
        tag = f"{layout.name}={x:g}" if layout.name else row.name
        points.append(Point(intensity, mean, low, high, row.trusted, about, tag))
    placed = [each for each in points if each]
    ridges = [roof.gflop_per_s / roof.gb_per_s for roof in roofs]
    xs = [*(each.x for each in placed), *ridges]
    across = chart.logarithmic("FLOPs per byte of memory traffic", [min(xs) / 1.5, max(xs) * 1.5])
    ys = [*(each.y for each in placed), *(roof.gflop_per_s for roof in roofs)]
    unit = "GFLOP/s of each node" if most_nodes > 1 else "GFLOP/s"
    up = chart.logarithmic(unit, [min(ys) / 1.2, max(ys) * 1.2])
    guides = []
    for roof, ridge in zip(roofs, ridges, strict=True):
        start = max(across.low, up.low / roof.gb_per_s)
        corners = [(start, start * roof.gb_per_s), (ridge, roof.gflop_per_s)]
        name = f"{amount(roof.gb_per_s)} GB/s and {amount(roof.gflop_per_s)} GFLOP/s: {roof.where}"
        guides.append(Guide(name, [*corners, (across.high, roof.gflop_per_s)]))
    title = "Rate against FLOPs per byte"
    return Chart(title, across, up, layout.series(points), False, guides, True, notes)
