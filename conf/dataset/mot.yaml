# Any folder in the MOTChallenge layout. A null path is $SKAPPEAR_DATA/mot.
_target_: skappear.datasets.load_mot
path: null
detections: det.txt
full_score: 1
