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


@parametrize_with_checks(
    [CFDynamicsIdentifier(), DynamicAppearanceModel()],
    expected_failed_checks=lambda _: PREDICTS_FROM_TIMES,
    xfail_strict=True,
)
def test_estimator_checks(estimator, check):
    check(estimator)
