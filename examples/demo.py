"""The lasso and GR-LOL on real data with more columns than rows, with nothing to tune.

The data are those of Efron, Hastie, Johnstone and Tibshirani (2004), which scikit-learn ships: ten
measurements on 442 diabetes patients, here with all their products up to the third degree.
"""

from time import perf_counter

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import PolynomialFeatures

import pyhdreg as hd

X, y = load_diabetes(return_X_y=True, as_frame=True)
X = PolynomialFeatures(3, include_bias=False).set_output(transform="pandas").fit_transform(X)
X, X_test, y, y_test = train_test_split(X, y, train_size=200, random_state=0)

print("The first run compiles the solvers, which takes some seconds.")
for estimator in hd.Lasso(), hd.GRLOL():
    estimator.fit(X, y)
    start = perf_counter()
    estimator.fit(X, y)
    milliseconds = 1000 * (perf_counter() - start)
    print(f"\n{estimator.summary()}\n")
    print(f"Fitted in {milliseconds:.1f} ms. R² on new rows: {estimator.score(X_test, y_test):.2f}")
