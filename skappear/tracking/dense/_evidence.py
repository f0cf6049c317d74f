"""How the cues about a sighting add up to the log odds that it is the target."""

import math
from typing import NamedTuple


class Cues(NamedTuple):
    """What is known of a sighting, or the weight of each such thing. Zero is neutral.

    Attributes
    ----------
    match : log of the filter's score over its usual one.
    likeness : the share of the view that the pose manifold explains, less the usual share.
    colour : log of the palette's probability over its usual one.
    identity : log of the colour signature's similarity over its usual one.
    face : the correlation with the face prior's best pose, less the usual one.
    gait : how well the view agrees with the one that the gait forecast expects.
    youth : one over the number of views learned; a young model knows no "usual".
    movement : log of the window's share of foreground over its usual one.
    distance : ``log(1 + d²/2)`` for a centre d standard errors from the prediction.
    remoteness : the same, but for the place where this piece of foreground first appeared.
    bystander : near 1 if this piece of foreground has been in sight since the target was.
    persistence : 1 if the best sighting in the last frame was the same thing.
    heading : how far that thing moves the way the target did, in target sizes a second, squared.
    """

    match: float = 0.0
    likeness: float = 0.0
    colour: float = 0.0
    identity: float = 0.0
    face: float = 0.0
    gait: float = 0.0
    youth: float = 0.0
    movement: float = 0.0
    distance: float = 0.0
    remoteness: float = 0.0
    bystander: float = 0.0
    persistence: float = 0.0
    heading: float = 0.0


class Rule(NamedTuple):
    """A logistic model: the log odds when every cue is neutral, and the cues' weights."""

    bias: float
    weights: Cues

    def log_odds(self, cues: Cues) -> float:
        return self.bias + sum(weight * cue for weight, cue in zip(self.weights, cues, strict=True))


class Rules(NamedTuple):
    """A target in sight gets the benefit of the doubt; one found anew has to prove who it is."""

    staying: Rule
    returning: Rule


# The weights began as logistic regressions on sightings scored against true boxes, and were then rounded
# and adjusted with the tracker running. Clothes tell people apart and people keep to a heading; a face's
# colours change with the light, and its looks with every turn.
# fmt: off
RULES = {
    "person": Rules(
        Rule(5.2, Cues(match=2, likeness=0.5, colour=2.4, identity=2, youth=1, movement=1.5, distance=-1.8)),
        Rule(0.3, Cues(match=1, likeness=1.7, identity=4, gait=2, youth=-2.5, movement=1, distance=-0.8,
                       remoteness=-0.35, bystander=-2.5, persistence=1, heading=3.5)),
    ),
    "face": Rules(
        Rule(6.1, Cues(match=2, likeness=1.3, colour=1.8, identity=0.8, face=2, youth=4, distance=-0.8)),
        Rule(0.3, Cues(match=2, likeness=1, identity=1.5, face=2, youth=-1, remoteness=-1, persistence=2)),
    ),
    "object": Rules(
        Rule(5.5, Cues(match=2.2, likeness=1, colour=2, identity=1, youth=3, movement=1, distance=-1.4)),
        Rule(0.5, Cues(match=1.7, likeness=1.7, identity=2.7, youth=-2, movement=1, distance=-0.3,
                       remoteness=-0.7, bystander=-2, persistence=1.5, heading=1.5)),
    ),
}
# fmt: on

# Cues are far from independent, so raw odds would read as 0 or 1 nearly always.
_TEMPERATURE = 2.0


def confidence(log_odds: float) -> float:
    """Return a confidence from 0 to 1, which is one half at even odds."""
    return 0.5 + 0.5 * math.tanh(log_odds / _TEMPERATURE / 2)
