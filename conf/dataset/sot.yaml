# Any folder in the OTB layout. A null path is $SKAPPEAR_DATA/sot.
_target_: skappear.datasets.load_otb
path: null
target: null
