# $SKAPPEAR_DATA/sot and sot-wide together. A path replaces $SKAPPEAR_DATA.
defaults: [sot, _self_]
sets: [sot, sot-wide]
