# $SKAPPEAR_DATA/sot-wide. A path replaces $SKAPPEAR_DATA.
defaults: [sot, _self_]
sets: [sot-wide]
