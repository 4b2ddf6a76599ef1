"""Time one case: our call against its peers, in alternating runs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from random import Random
from statistics import median
from time import sleep
from types import SimpleNamespace
from typing import Any

from numba.core.event import install_recorder
from threadpoolctl import ThreadpoolController, threadpool_limits

from benchmarks.accuracy import Accuracy, is_no_worse
from benchmarks.calls import Call, Runner, Tightened, bind
from benchmarks.inputs import Input

PEERS, DEFAULTS, LIMIT = "peers", "peers at their default tolerances", "limit"
RUNS = 5
MAX_RUNS = 25  # For calls so quick that more runs cost less than CHEAP_SECONDS in all.
CHEAP_SECONDS = 0.05
PAUSE_SECONDS = 0.3  # Less than this may be one garbage collection, so no call is judged on it.
LONG_SECONDS = 1.0  # A first run this long is no different from a warm one, unless it compiled.
BUDGET_SECONDS = 4.0  # A call that has used this much at one thread count is not run again.
CLOSE = 1.3  # A call that is further than this behind the fastest of its side is not run again.
SPIN_SECONDS = 0.1  # About how long the idle threads of BLAS and OpenMP keep their cores.
TIE = 0.9  # A target of 1 means "no slower", and within 10% is a tie.
LEAST_JUDGED_SECONDS = 1e-3  # A quicker call of ours has no target at default tolerances.
NEAR_LIMIT = 1.3  # A call within this factor of an operation that it needs has met its targets.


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
    stand_in : bool
        Whether we wrote the other side, for want of software that does the job. Such a row keeps
        its target, but is no comparison with a peer, and stays out of the means and the plot.
    default_target : float, optional
        The least wanted ratio with each side at its default tolerance.
    needs_limit : bool
        Whether `limit` is most of the work, so that coming near to it also meets the targets.
    """

    title: str
    input: Input
    ours: Call
    peers: dict[str, Call | Tightened]
    accuracy: Accuracy | None = None
    target: float | None = 1.0
    limit: tuple[str, Call] | None = None
    variants: dict[str, Call] = field(default_factory=dict)
    stand_in: bool = False
    default_target: float | None = None
    needs_limit: bool = False


@dataclass
class Lane:
    """The runs of one call at one thread count."""

    name: str
    side: str  # The title of a call of ours, PEERS, DEFAULTS or LIMIT.
    runner: Runner
    score: Any
    first_run: float
    threads: int = 1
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
    start = partial(_warm_up, variables, case.accuracy)
    ours = {case.title: case.ours, **case.variants}
    lanes = [start(title, title, call) for title, call in ours.items()]
    for name, peer in case.peers.items():
        if isinstance(peer, Tightened):
            lanes += _tighten(name, peer, start, lanes)
        else:
            lanes.append(start(name, PEERS, peer))
    if case.limit:
        lanes.append(_warm_up(variables, None, case.limit[0], LIMIT, case.limit[1]))
    if not quick:
        lanes += [
            replace(lane, threads=2, times=[], lower_bound=lane.seconds / 2)
            for lane in lanes
            if not lane.runner.serial
        ]
    _alternate(lanes, quick)
    return [_row(case, title, [lane for lane in lanes if lane.times]) for title in ours]


def _warm_up(
    variables: dict[str, Any], accuracy: Accuracy | None, name: str, side: str, call: Call
) -> Lane:
    """Run a call once on one thread, and score its result."""
    runner = bind(call, variables)
    with threadpool_limits(1), install_recorder("numba:compiler_lock") as compiler:
        seconds, result = runner.run(1)
    score = accuracy.score(SimpleNamespace(**variables), runner.read(result)) if accuracy else None
    # Ours always gets a warm-up: it may have loaded or compiled kernels in another process.
    counts = seconds > LONG_SECONDS and not compiler.buffer and side == PEERS
    return Lane(name, side, runner, score, seconds, times=[seconds] if counts else [])


def _tighten(
    name: str, peer: Tightened, start: Callable[..., Lane], earlier: list[Lane]
) -> list[Lane]:
    """Return the peer at the loosest tolerance that is as accurate as we are, and at its default.

    A peer that never gets there, or has fallen well behind another on the way, counts as it is.
    """
    fastest = min((lane.first_run for lane in earlier if lane.side == PEERS), default=inf)
    tried: list[Lane] = []
    for tolerance in peer.tolerances:
        lane = start(f"{name} at {tolerance:.0e}" if tried else name, PEERS, peer.at(tolerance))
        tried = [*tried[:1], lane]
        if is_no_worse(lane.score, earlier[0].score) or lane.first_run > 2 * fastest:
            break
    return [*(replace(default, side=DEFAULTS) for default in tried[:-1]), tried[-1]]


def _alternate(lanes: list[Lane], quick: bool) -> None:
    pools = ThreadpoolController()

    def is_due(lane: Lane) -> bool:
        if quick:
            return not lane.times
        rivals = [other.seconds for other in lanes if other.side == lane.side and other.times]
        return lane.wants_run(min(rivals, default=inf))

    # A quick call is slower after one that has emptied the caches, so the order changes.
    order = Random(0)
    # Idle threads spin for a while, and would take a core from the next call, whoever makes it.
    for threads in (1, 2):
        block = [lane for lane in lanes if lane.threads == threads]
        with pools.limit(limits=threads):
            while any(map(is_due, block)):
                for lane in filter(is_due, order.sample(block, len(block))):
                    if threads > 1:
                        sleep(min(lane.seconds, SPIN_SECONDS))
                    lane.times.append(lane.runner.run(threads)[0])


def _row(case: Case, title: str, lanes: list[Lane]) -> dict[str, Any]:
    scores = {lane.name: lane.score for lane in lanes if lane.side != LIMIT}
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
    loose, limit = (next(iter(timings(side)), None) for side in (DEFAULTS, LIMIT))
    at_limit = bool(case.needs_limit and limit and ours["seconds"] <= NEAR_LIMIT * limit["seconds"])

    def reaches(target: float, rivals: list[Any]) -> bool:
        seconds = min(rival["seconds"] for rival in rivals if rival)
        return at_limit or seconds / ours["seconds"] >= (TIE if target == 1 else target)

    met = met_at_defaults = None
    if peers and case.target is not None:
        met = reaches(case.target, peers)
        if case.accuracy and case.accuracy.as_gap:
            met &= is_no_worse(scores[title], scores[peers[0]["name"]])
    if peers and case.default_target is not None and ours["seconds"] > LEAST_JUDGED_SECONDS:
        met_at_defaults = reaches(case.default_target, [loose, *peers])
    return {
        "title": title,
        "input": case.input.label,
        "ours": ours,
        "peers": peers,
        "default_peer": loose,
        "limit": limit,
        "accuracy": case.accuracy.label if case.accuracy else None,
        "ratio": ratio,
        "stand_in": case.stand_in,
        "target": case.target,
        "met": met,
        "default_target": case.default_target,
        "met_at_defaults": met_at_defaults,
        "at_limit": at_limit,
    }
