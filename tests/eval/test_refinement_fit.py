import numpy as np
from skappear.eval.fit.refinement import Result, join_samples, logistic_weights
from skappear.eval.tasks import Gathering

from skappear import Tracks
from skappear.datasets import Crowd, Footage


def test_the_fitted_model_joins_each_walkers_own_pieces():
    rng = np.random.default_rng(0)
    starts, speeds = rng.uniform(0, 600, (8, 2)), rng.uniform(-3, 3, (8, 2))
    truth = np.array([(n, k, *starts[k] + n * speeds[k], 40, 100, 1) for n in range(200) for k in range(8)])
    broken = truth[truth[:, 0] % 50 < 40].copy()
    broken[:, 1] += 10 * (broken[:, 0] // 50)
    case = Gathering("", Crowd(Footage.of_array(np.zeros((200, 1, 1, 3)), 25), truth, None))
    features, is_same = join_samples(Result("", case, tracks := Tracks.from_rows(broken)))
    refined = tracks.refine(motion_weights=logistic_weights(features[:, :-1], is_same), join_odds=0)
    np.testing.assert_allclose(
        np.column_stack([refined.id, refined.box]), truth[: len(refined), 1:6], atol=0.01
    )
