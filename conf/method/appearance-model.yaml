appearance-model:
  _target_: skappear.DynamicAppearanceModel
