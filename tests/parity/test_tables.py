"""A table with factors is coded as R codes it."""

import matplotlib
import matplotlib.pyplot as plt
from numpy.testing import assert_allclose

import pyhdreg as hd
from r_reference.fixtures import birthwt_table
from r_reference.session import call


def test_least_squares_on_factors_is_lm():
    table = birthwt_table()
    expected = call(
        "b <- coef(lm(bwt ~ ., table)); list(names = names(b)[-1], values = unname(b))", table=table
    )
    fit = hd.Lasso(0).fit(table.drop(columns="bwt"), table["bwt"])
    assert [name.replace("[", "").rstrip("]") for name in fit.coef_names_] == [*expected["names"]]
    assert_allclose([fit.intercept_, *fit.coef_], expected["values"], rtol=1e-8)


def test_from_a_table_to_a_summary_and_a_plot_in_three_lines():
    matplotlib.use("agg")
    table = birthwt_table()

    fit = hd.GroupLasso().fit(table.drop(columns="bwt"), table["bwt"])
    summary = repr(fit.summary())
    display = hd.plot_path(fit)

    assert "race[black]" in summary
    assert len(display.artists_["race"].get_segments()) == 2
    plt.close(display.figure_)
