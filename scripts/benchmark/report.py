"""The results as tables and as a plot."""

import statistics
from dataclasses import dataclass
from pathlib import Path

ESTIMATED, EXACT = "CISS ±1%", "CISS exact"
PEERS = ["DuckDB", "ClickHouse"]
ENGINES = [ESTIMATED, EXACT, *PEERS]


@dataclass
class Result:
    template: str
    sql: str
    # By engine, and "process" for a whole `ciss query`.
    milliseconds: dict[str, float]
    rows_read: int
    covered: bool
    in_mean: bool
    is_estimated: bool

    def faster_peer(self) -> float:
        return min(self.milliseconds[peer] for peer in PEERS if peer in self.milliseconds)


def mean(results: list[Result], engine: str) -> float:
    times = [result.milliseconds[engine] for result in results if engine in result.milliseconds]
    return statistics.geometric_mean(times) if times else float("nan")


def table(name: str, results: list[Result]) -> str:
    def line(label: str, some: list[Result]) -> str:
        ciss, exact, duck, click = (mean(some, engine) for engine in ENGINES)
        read = statistics.geometric_mean(max(result.rows_read, 1) for result in some)
        times = f"{ciss:.2f} | {exact:.2f} | {duck:.2f} | {click:.2f}"
        ratios = f"{duck / ciss:.1f} | {click / ciss:.1f}"
        row = f"| {label} | {times} | {ratios} | {mean(some, 'process'):.1f} | {read:,.0f} |"
        # An engine that was not run leaves its cells empty.
        return row.replace(" nan ", " ")

    def by_template(in_mean: bool) -> list[str]:
        names = dict.fromkeys(result.template for result in results if result.in_mean == in_mean)
        return [line(name, [result for result in results if result.template == name]) for name in names]

    counted = [result for result in results if result.in_mean]
    peer = statistics.geometric_mean(result.faster_peer() for result in counted)
    slower = sum(result.milliseconds[EXACT] > result.milliseconds["DuckDB"] for result in results)
    return "\n".join(
        [
            f"## {name}\n",
            f"| ms | {' | '.join(ENGINES)} | DuckDB ÷ ±1% | ClickHouse ÷ ±1% | Whole process | Rows read |",
            "|---" + "|--:" * 8 + "|",
            *by_template(True),
            line(f"**Geometric mean of {len(counted)}**", counted),
            *by_template(False),
            f"\n{sum(result.covered for result in results)} of {len(results)} answers at ±1% held the exact answer. "
            f"{slower} exact answers were slower than DuckDB's. "
            f"{sum(result.is_estimated for result in counted)} of {len(counted)} in the mean were estimated. "
            f"The faster peer of each query took {peer / mean(counted, ESTIMATED):.1f} times as long as CISS at ±1%, "
            f"and {peer / mean(counted, EXACT):.1f} times as long as CISS exactly.\n",
        ]
    )


def classes(results: list[Result]) -> str:
    """The faster peer's time over ours, by the class that each template's name begins with."""

    def line(label: str, some: list[Result]) -> str:
        estimated = [result.faster_peer() / result.milliseconds[ESTIMATED] for result in some]
        exact = [result.faster_peer() / result.milliseconds[EXACT] for result in some]
        figures = [statistics.geometric_mean(estimated), min(estimated), statistics.geometric_mean(exact)]
        return f"| {label} | {len(some)} | {' | '.join(f'{figure:.1f}' for figure in figures)} |"

    by_class: dict[str, list[Result]] = {}
    for result in results:
        by_class.setdefault(result.template.split(":")[0], []).append(result)
    lines = [line(name, some) for name, some in (by_class | {"**all**": results}).items()]
    return "\n".join(["| Faster peer ÷ CISS | Queries | ±1% | Least | Exact |", "|---" + "|--:" * 4 + "|", *lines, ""])


def plot(by_size: dict[int, list[Result]], path: Path) -> None:
    """Time against table size."""
    import matplotlib

    matplotlib.use("svg")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ciss"})
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for engine, colour in zip(ENGINES, ["#0b6bcb", "#7fb3e8", "#c98a00", "#777777"], strict=True):
        sizes = sorted(size for size, results in by_size.items() if engine in results[0].milliseconds)
        times = [mean([result for result in by_size[size] if result.in_mean], engine) for size in sizes]
        axes.plot(sizes, times, marker="o", color=colour)
        axes.annotate(engine, (sizes[-1], times[-1]), (8, -3), textcoords="offset points", color=colour)
    axes.set(xscale="log", yscale="log", xlabel="Rows in the ledger", ylabel="Milliseconds a query (geometric mean)")
    axes.set_xticks(list(by_size), [f"{size:,}" for size in by_size])
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
