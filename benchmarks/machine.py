"""What the figures were measured on."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks.calls import ADELIE_PYTHON
from r_reference.session import call

PYTHON_PACKAGES = {
    *("pyhdreg", "numpy", "scipy", "numba", "pandas", "scikit-learn"),
    *("abess", "celer", "ruptures", "skglm"),
}
R_PACKAGES = ["base", "gglasso", "glmnet", "grpreg", "lars", "leaps", "LINselect", "pls"]


def describe() -> dict[str, str]:
    """The hardware, the BLAS kernels and the versions."""
    blas = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    adelie_site = [str(path) for path in ADELIE_PYTHON.parents[1].glob("lib/*/site-packages")]
    installed = [d for d in distributions() if d.name in PYTHON_PACKAGES]
    installed += distributions(name="adelie", path=adelie_site)
    python = sorted({f"{d.name} {d.version}" for d in installed})
    r = call("sapply(packages, function(p) paste(p, packageVersion(p)))", packages=R_PACKAGES)
    return {
        "Hardware": f"{_processor()}, {os.cpu_count()} cores, {platform.system()}",
        "BLAS": ", ".join(sorted(blas)),
        f"Python {platform.python_version()}": ", ".join(python),
        "R": ", ".join(r),
    }


def _processor() -> str:
    """`platform.processor` gives no model on Linux."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()
