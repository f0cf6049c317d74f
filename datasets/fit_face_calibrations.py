"""Fit the numbers that tell enrolled people from strangers, and write them into the package.

    python datasets/fit_face_calibrations.py            # both, in about two minutes
    python datasets/fit_face_calibrations.py texture-1

SFace's calibration is fitted on LFW. The rule for texture is fitted on LFW; the same photos degraded; NUAA,
whose people all sit before one camera; ten people of Pointing'04, who turn their heads; and drawn faces,
which are far more like one another than like the prior. The data sets are read from $SKAPPEAR_DATA.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from skappear import AppearanceFeatures, ManifoldRecognizer, PosePrior
from skappear.datasets import central_faces, load_lfw, load_nuaa, load_pointing04, make_faces
from skappear.detection import CROP_SIZE
from skappear.features import TEXTURE
from skappear.geometry import crop, to_grey
from skappear.io import read_photo
from skappear.networks.sface import align
from skappear.recognition import SFaceEmbedder, fit_calibration, fit_face_prior
from skappear.recognition._calibration import TextureRule, write_fitted
from skappear.recognition._embedder import SFACE
from skappear.recognition._fitting import degraded, upper_tail
from skappear.recognition._watchers import ContrastWatcher

# Each person's rows to enrol from, and to test.
People = list[tuple[np.ndarray, np.ndarray]]

FRAMES_ENROLLED = (1, 2, 5, 15, 90)
GALLERY_SIZES = (1, 2, 3, 5, 10, 30)
GALLERIES, PEOPLE_TESTED, ROWS_TESTED = 12, 8, 10
# Of single frames, from sources that are harder than most footage. A stream of them lets far fewer through.
FALSE_ACCEPT_RATE = 0.06


def trials(people: People, prior: PosePrior | str, rng: np.random.Generator) -> Iterator[tuple[float, ...]]:
    """Yield the gallery's size, whether the best match is right, and its cues, for random galleries."""
    for n_frames in (n for n in FRAMES_ENROLLED if n < 2 * max(len(rows) for rows, _ in people)):
        everyone = ManifoldRecognizer(prior=prior)
        for name, (rows, _) in enumerate(people):
            everyone.partial_fit(rows[:n_frames], [name] * len(rows[:n_frames]))
        (whole,), options = everyone.views_, everyone._options()
        for size in np.repeat([n for n in GALLERY_SIZES if n < len(people)], GALLERIES):
            order = rng.permutation(len(people))
            view = whole.holding([whole.manifolds[name] for name in order[:size]])
            for index in range(max(size - PEOPLE_TESTED, 0), min(size + PEOPLE_TESTED, len(people))):
                for row in rng.permutation(people[order[index]][1])[:ROWS_TESTED]:
                    watcher = ContrastWatcher(view, options)
                    watcher.observe(row, np.inf)
                    if index >= size or watcher.best == index:
                        yield size, index < size, *watcher.match_cues()


def fit_texture_rule(sources: list[tuple[People, PosePrior | str]]) -> TextureRule:
    """Fit one model for galleries of one and one for larger. Each source, and each answer, counts alike."""
    rng = np.random.default_rng(0)
    tables = [np.array(list(trials(*source, rng))) for source in sources]
    table, source = np.vstack(tables), np.repeat(range(len(tables)), list(map(len, tables)))
    weights, strangers, shares = [], [], []
    for chosen in (table[:, 0] == 1, table[:, 0] > 1):
        is_right, cues = table[chosen, 1] == 1, table[chosen, 2:]
        cell = 2 * source[chosen] + is_right
        share = 1 / np.bincount(cell)[cell]
        model = LogisticRegression(C=100, max_iter=5000).fit(
            cues, is_right, sample_weight=share / share.mean()
        )
        cues, share = cues[~is_right], share[~is_right]
        # The threshold may depend on how brief the enrolment was, so that one photo lets no more through.
        odds, brevity = cues @ model.coef_[0], cues[:, :2]
        threshold = QuantileRegressor(quantile=1 - FALSE_ACCEPT_RATE, alpha=0, fit_intercept=False)
        threshold.fit(brevity, odds, sample_weight=share / share.mean())
        weights.append(model.coef_[0] - np.pad(threshold.coef_, (0, cues.shape[1] - 2)))
        strangers.append(cues @ weights[-1])
        shares.append(share)
    spread = upper_tail(np.concatenate(strangers), np.concatenate(shares))[1]
    return TextureRule(np.array(weights), FALSE_ACCEPT_RATE, spread)


def halves(crops: list[np.ndarray] | np.ndarray, subject: np.ndarray) -> People:
    """Return the first and second half of the rows of everyone who has several."""
    rows = AppearanceFeatures().transform(crops)
    people = (rows[subject == name] for name in np.unique(subject))
    return [(each[: len(each) // 2], each[len(each) // 2 :]) for each in people if len(each) > 1]


def turning_heads() -> tuple[People, PosePrior]:
    """Return ten of Pointing'04, enrolled from the frontal view outwards, and the others' prior."""
    faces, features = load_pointing04(), AppearanceFeatures()
    generic, people = faces.subject % 3 == 0, []
    for name in np.unique(faces.subject[~generic]):
        first, second = (
            features.transform(faces.images[(faces.subject == name) & (faces.session == k)]) for k in (0, 1)
        )
        people.append((np.roll(first, -(len(first) // 2), axis=0), second))
    return people, fit_face_prior(
        features, faces.images[generic], faces.pose[generic], faces.subject[generic]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", nargs="?", choices=[SFACE, TEXTURE.name], help="fit only this one")
    kind = parser.parse_args().kind

    photos = ((name, read_photo(path)) for name, paths in load_lfw().items() for path in paths)
    faces = list(central_faces(photos))
    subject = np.array([name for name, _, _ in faces])
    if kind != TEXTURE.name:
        aligned = [align(photo, face.landmarks) for _, photo, face in faces]
        write_fitted(fit_calibration(SFaceEmbedder(), aligned, subject), SFACE)
    if kind != SFACE:
        crops, rng = (
            [to_grey(crop(photo, face.window, CROP_SIZE)) for _, photo, face in faces],
            np.random.default_rng(0),
        )
        poor, nuaa = [degraded(each, rng) for each in crops], load_nuaa()
        sources = [halves(crops, subject), halves(poor, subject), halves(nuaa.images, nuaa.subject)]
        drawn = make_faces(n_people=25, n_frames=60, size=64)
        unused = drawn.subject >= 10  # The tests and the demo draw the first ten.
        sources.append(halves(drawn.images[unused], drawn.subject[unused]))
        write_fitted(fit_texture_rule([*((each, "face") for each in sources), turning_heads()]), TEXTURE.name)


if __name__ == "__main__":
    main()
