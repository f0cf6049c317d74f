"""Fit face priors on Pointing'04.

With no arguments, fit the priors that ship in the package: one for each recipe, on all fifteen people.
With --output, fit one on chosen people, for ``skappear enroll --prior FILE``:

    python datasets/fit_face_priors.py --subjects 0 3 6 9 12 --output prior.npz
"""

import argparse
from pathlib import Path

import numpy as np

import skappear
from skappear.datasets import load_pointing04
from skappear.features import RECIPES, TEXTURE, AppearanceFeatures
from skappear.manifold import FACE_PRIORS
from skappear.recognition import fit_face_prior

CITATION = (
    "Fitted on the Pointing'04 head pose images: N. Gourier, D. Hall and J. L. Crowley, "
    '"Estimating Face Orientation from Robust Detection of Salient Facial Features", Pointing 2004.'
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="Pointing'04's folder or .npz; default: in $SKAPPEAR_DATA")
    parser.add_argument("--output", type=Path, help="write one prior to this model file")
    parser.add_argument("--subjects", type=int, nargs="+", choices=range(15), metavar="0..14")
    parser.add_argument("--recipe", choices=RECIPES, default=TEXTURE.name, help="of the prior in --output")
    arguments = parser.parse_args()
    if arguments.subjects and not arguments.output:
        parser.error("--subjects needs --output: the shipped priors are fitted on everyone")

    faces = load_pointing04(arguments.data)
    chosen = np.isin(faces.subject, arguments.subjects or faces.subject)
    data = faces.images[chosen], faces.pose[chosen], faces.subject[chosen]
    if arguments.output:
        skappear.save(fit_face_prior(AppearanceFeatures(arguments.recipe), *data, CITATION), arguments.output)
        return
    for recipe in RECIPES:
        fit_face_prior(AppearanceFeatures(recipe), *data, CITATION).write(FACE_PRIORS / f"{recipe}.npz")


if __name__ == "__main__":
    main()
