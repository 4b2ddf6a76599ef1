"""Run adelie for the harness, in its own environment: pickled requests in, pickled answers out."""

import os
import pickle
import sys
import traceback
from time import perf_counter
from typing import Any

import adelie as ad
import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

POOLS = ThreadpoolController()
SCOPES: list[dict[str, Any]] = []


def load(variables: dict[str, Any]) -> int:
    """Keep the variables of one call, and return their number."""
    SCOPES.append({"ad": ad, "np": np, "sparse": sparse, **variables})
    return len(SCOPES) - 1


def run(scope: int, code: str, threads: int) -> float:
    """Run the statements, and return the seconds that they took."""
    SCOPES[scope]["threads"] = threads
    compiled = compile(code, "<case>", "exec")
    with POOLS.limit(limits=threads):
        start = perf_counter()
        exec(compiled, SCOPES[scope])
        return perf_counter() - start


def read(scope: int, expression: str) -> Any:
    """Evaluate an expression after a run."""
    return eval(expression, SCOPES[scope])


def main() -> None:
    """Answer requests until the input closes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever adelie prints must stay out of the answers.
    actions = {"load": load, "run": run, "read": read}
    while sys.stdin.buffer.peek(1):
        action, *arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = actions[action](*arguments), None
        except Exception:
            answer = None, traceback.format_exc()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
