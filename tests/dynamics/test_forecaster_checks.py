"""scikit-learn's checks on the two estimators that predict from times."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from skappear import CFDynamicsIdentifier, DynamicAppearanceModel

PREDICTS_FROM_TIMES = dict.fromkeys(
    [
        "check_dict_unchanged",
        "check_dtype_object",
        "check_estimators_dtypes",
        "check_estimators_nan_inf",
        "check_estimators_pickle",
        "check_f_contiguous_array_estimator",
        "check_fit2d_predict1d",
        "check_fit_idempotent",
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_n_features_in_after_fitting",
    ],
    "predict takes times, not rows of X",
)


class WithoutTargets(CFDynamicsIdentifier):
    """The checks pass a `y` to every estimator, which the identifier refuses rather than ignores."""

    def fit(self, X, y=None, inputs=None):
        return super().fit(X, inputs=inputs)

    def partial_fit(self, X, y=None, inputs=None):
        return super().partial_fit(X, inputs=inputs)

    def score(self, X, y=None, inputs=None):
        return super().score(X, inputs=inputs)


def expected_failures(estimator):
    takes_series = {"check_fit1d": "a series may be 1-D"} if isinstance(estimator, WithoutTargets) else {}
    return PREDICTS_FROM_TIMES | takes_series


@parametrize_with_checks(
    [WithoutTargets(), DynamicAppearanceModel()],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)
