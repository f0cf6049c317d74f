harmonic-regression:
  _target_: skappear.eval.methods.HarmonicRegression
last-frame:
  _target_: skappear.eval.methods.PolynomialTrend
  n_samples: 1
mean-image:
  _target_: skappear.eval.methods.PolynomialTrend
mean-code:
  _target_: skappear.DynamicAppearanceModel
  dynamics: {_target_: skappear.eval.methods.PolynomialTrend}
constant-velocity:
  _target_: skappear.DynamicAppearanceModel
  dynamics: {_target_: skappear.eval.methods.PolynomialTrend, degree: 1, n_samples: 5}
constant-acceleration:
  _target_: skappear.DynamicAppearanceModel
  dynamics: {_target_: skappear.eval.methods.PolynomialTrend, degree: 2, n_samples: 7}
