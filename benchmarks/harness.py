"""Time one case: our call against its peers, in alternating runs."""

from dataclasses import dataclass, field
from statistics import median
from types import SimpleNamespace
from typing import Any

from numba.core.event import install_recorder
from threadpoolctl import ThreadpoolController, threadpool_limits

from benchmarks.accuracy import Accuracy
from benchmarks.calls import Call, Runner, bind
from benchmarks.inputs import Input

PEERS, LIMIT = "peers", "limit"
RUNS = 5
MAX_RUNS = 25  # For calls so quick that more runs cost less than CHEAP_SECONDS in all.
CHEAP_SECONDS = 0.05
PAUSE_SECONDS = 0.3  # Less than this may be one garbage collection, so no call is judged on it.
LONG_SECONDS = 1.0  # A first run this long is no different from a warm one, unless it compiled.
BUDGET_SECONDS = 4.0  # A call that has used this much at one thread count is not run again.
CLOSE = 1.3  # A call that is further than this behind the fastest of its side is not run again.
TIE = 0.9  # A target of 1 means "no slower", and within 10% is a tie.


@dataclass(frozen=True)
class Case:
    """One row of the report.

    Attributes
    ----------
    title : str
        Our call, as a user would write it.
    input : Input
    ours, peers
        Our call, and those that it is compared with, by name. The fastest peer counts.
    accuracy : Accuracy, optional
    target : float, optional
        The least wanted ratio of the fastest peer's time to ours. None when the peers are only a
        baseline.
    limit : (str, call), optional
        For large inputs, an operation that shows the machine's limit, such as XᵀX.
    variants : dict, optional
        More calls of ours, by title. Each gets a row against the same runs of the peers.
    """

    title: str
    input: Input
    ours: Call
    peers: dict[str, Call]
    accuracy: Accuracy | None = None
    target: float | None = 1.0
    limit: tuple[str, Call] | None = None
    variants: dict[str, Call] = field(default_factory=dict)


@dataclass
class Lane:
    """The runs of one call at one thread count. A side is a call of ours, PEERS or LIMIT."""

    name: str
    side: str
    runner: Runner
    threads: int
    times: list[float] = field(default_factory=list)
    lower_bound: float = 0.0  # Stands for the time until there is a run.

    @property
    def seconds(self) -> float:
        return median(self.times) if self.times else self.lower_bound

    def wants_run(self, fastest: float) -> bool:
        """Whether another run could change the report enough to be worth its time."""
        spent = sum(self.times)
        if self.times and spent < CHEAP_SECONDS:
            return len(self.times) < MAX_RUNS
        could_win = min(self.times, default=self.lower_bound) <= CLOSE * fastest
        may_have_paused = 0 < spent < PAUSE_SECONDS
        return (could_win or may_have_paused) and len(self.times) < RUNS and spent < BUDGET_SECONDS


def measure(case: Case, *, quick: bool = False) -> list[dict[str, Any]]:
    """Run a case, and return its rows. With `quick`, each call gets one run on one thread."""
    variables = case.input.make()
    ours = {case.title: case.ours, **case.variants}
    sides = {title: {title: call} for title, call in ours.items()}
    sides |= {PEERS: case.peers, LIMIT: dict([case.limit] if case.limit else [])}
    lanes, scores = [], {}
    for side, calls in sides.items():
        for name, call in calls.items():
            runner = bind(call, variables)
            single = Lane(name, side, runner, threads=1)
            result = _warm_up(single)
            if case.accuracy and side != LIMIT:
                d = SimpleNamespace(**variables)
                scores[name] = case.accuracy.score(d, runner.read(result))
            double = Lane(name, side, runner, threads=2, lower_bound=single.seconds / 2)
            lanes += [single] if quick or runner.serial else [single, double]
    _alternate(lanes, quick)
    return [_row(case, title, [lane for lane in lanes if lane.times], scores) for title in ours]


def _warm_up(lane: Lane) -> Any:
    with threadpool_limits(lane.threads), install_recorder("numba:compiler_lock") as compiler:
        seconds, result = lane.runner.run(lane.threads)
    # Ours always gets a warm-up: it may have loaded or compiled kernels in another process.
    if seconds > LONG_SECONDS and not compiler.buffer and lane.side == PEERS:
        lane.times.append(seconds)
    return result


def _alternate(lanes: list[Lane], quick: bool) -> None:
    pools = ThreadpoolController()

    def is_due(lane: Lane) -> bool:
        if quick:
            return not lane.times
        rivals = [other.seconds for other in lanes if other.side == lane.side and other.times]
        return lane.wants_run(min(rivals, default=float("inf")))

    while any(map(is_due, lanes)):
        for lane in filter(is_due, lanes):
            with pools.limit(limits=lane.threads):
                lane.times.append(lane.runner.run(lane.threads)[0])


def _row(case: Case, title: str, lanes: list[Lane], scores: dict[str, Any]) -> dict[str, Any]:
    figures = case.accuracy.figures(scores) if case.accuracy else {}

    def timings(side: str) -> list[dict[str, Any]]:
        """Each call of a side at its best thread count, fastest first."""
        best: dict[str, Lane] = {}
        for lane in sorted(lanes, key=lambda lane: lane.seconds):
            if lane.side == side:
                best.setdefault(lane.name, lane)
        return [
            {
                "name": name,
                "seconds": lane.seconds,
                "threads": lane.threads,
                "runs": len(lane.times),
                "accuracy": figures.get(name),
            }
            for name, lane in best.items()
        ]

    (ours,), peers = timings(title), timings(PEERS)
    ratio = peers[0]["seconds"] / ours["seconds"] if peers else None
    met = None
    if ratio is not None and case.target is not None:
        met = ratio >= (TIE if case.target == 1 else case.target)
        if case.accuracy:
            met &= case.accuracy.is_equal_work(scores[title], scores[peers[0]["name"]])
    return {
        "title": title,
        "input": case.input.label,
        "ours": ours,
        "peers": peers,
        "limit": next(iter(timings(LIMIT)), None),
        "accuracy": case.accuracy.label if case.accuracy else None,
        "ratio": ratio,
        "target": case.target,
        "met": met,
    }
