"""Estimators among scikit-learn's tools, in threads and processes, and in a read-only install."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline

import pyhdreg as hd
from tests.environment import BLAS_SETTINGS
from tests.estimators import each, entries


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).standard_normal((40, 4)), columns=list("abcd"))


@pytest.fixture
def y(X):
    return 3 * X["a"] - 2 * X["b"] + 0.3 * np.random.default_rng(1).standard_normal(40)


@each()
def test_clone_and_pickle_of_a_fit_on_factors(make, X, y):
    X = X.assign(d=np.where(X["d"] > 0, "high", "low"))
    fit = make().fit(X, y)
    for other in (pickle.loads(pickle.dumps(fit)), clone(fit).fit(X, y)):
        assert_array_equal(other.predict(X), fit.predict(X))
        assert repr(other.summary()) == repr(fit.summary())


@each("sparse")
def test_select_from_model(make, X, y):
    selector = SelectFromModel(make(), threshold=np.finfo(float).tiny).fit(X, y)
    assert list(selector.get_feature_names_out()) == selector.estimator_.selected_features_
    assert {"a", "b"} <= set(selector.get_feature_names_out())


def test_every_estimator_in_a_pipeline_searched_by_two_processes(X, y):
    X.iloc[3, 2] = np.nan
    folds = list(KFold(4).split(X))[:1]
    models = [entry.estimator for entry in entries(without=["signal"])]
    pipeline = Pipeline([("fill", SimpleImputer()), ("model", hd.Lasso())])
    search = GridSearchCV(pipeline, {"model": models}, cv=folds, n_jobs=2, error_score="raise")
    ((train, test),) = folds
    expected = [
        make_pipeline(SimpleImputer(), clone(model))
        .fit(X.iloc[train], y[train])
        .score(X.iloc[test], y[test])
        for model in models
    ]
    assert_allclose(search.fit(X, y).cv_results_["mean_test_score"], expected, atol=1e-8)


def test_options_of_a_rule_can_be_searched(X, y):
    model = TransformedTargetRegressor(hd.Lasso(select=hd.LinSelect(), unpenalized="c"))
    search = GridSearchCV(model, {"regressor__select__max_dim": [1, 4]}, error_score="raise")
    assert search.fit(X, y).best_params_ == {"regressor__select__max_dim": 4}


READ_ONLY_SCRIPT = """
import os, pathlib, numpy as np, pyhdreg as hd
for folder in (pathlib.Path(hd.__file__).parent / "_solvers", pathlib.Path.home()):
    assert folder.is_relative_to(os.getcwd()) and not os.access(folder, os.W_OK), folder
X = np.random.default_rng(0).standard_normal((30, 5))
print(hd.Lasso().fit(X, X[:, 2]).support_)
"""


def test_read_only_install_with_no_writable_home(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(hd.__file__).parent, tmp_path / "pyhdreg", ignore=ignore)
    paths = {tmp_path, *tmp_path.rglob("*")}
    # Permissions bind root only once it has given up the capability to override them.
    drop = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    command = [*drop * (os.geteuid() == 0), sys.executable, "-c", READ_ONLY_SCRIPT]
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], **BLAS_SETTINGS}
    for path in paths:
        path.chmod(0o555)
    try:
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    finally:
        for path in paths:
            path.chmod(0o755)
    assert (done.returncode, done.stdout) == (0, b"[2]\n")
    assert [b"compiling" in line for line in done.stderr.splitlines()] == [True]
    assert {tmp_path, *tmp_path.rglob("*")} == paths


def test_kernels_are_compiled_anew_when_another_file_of_theirs_changes(tmp_path):
    solvers = tmp_path / "pyhdreg" / "_solvers"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(hd.__file__).parent, solvers.parent, ignore=ignore)

    def list_compiled():
        script = "import pyhdreg; pyhdreg.linselect_penalty(1, 100, 5)"
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=BLAS_SETTINGS, check=True)
        return {(path.name, path.stat().st_mtime_ns) for path in solvers.rglob("*.nbi")}

    first = list_compiled()
    assert len(first) == 1
    assert list_compiled() == first
    with (solvers / "cholesky.py").open("a") as file:
        file.write("# An upgrade.\n")
    second = list_compiled()
    assert len(second) == 1  # the old file is gone
    assert second != first
