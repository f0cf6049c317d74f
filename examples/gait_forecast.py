"""Learn a walker's gait from 37 frames, forecast the next 38, and save three plots in the current folder.

python gait_forecast.py [VIDEO]

The video shows one person crossing before a still camera; without one, a scene is generated.
"""

import sys

import numpy as np

from skappear import DynamicAppearanceModel, read_video
from skappear.appearance import from_ycbcr420, prepare_walk
from skappear.datasets import make_walker
from skappear.viz import ForecastDisplay, ForecastFramesDisplay, GaitManifoldDisplay

frames = read_video(sys.argv[1]) if len(sys.argv) > 1 else make_walker(tree=False).frames
walk = prepare_walk(frames)
if len(walk.images) <= 37:
    sys.exit(f"The walker is wholly in view for {len(walk.images)} frames; more than 37 are needed.")
seen, following, times = walk.images[:37], walk.images[37:75], walk.times[37:75]

model = DynamicAppearanceModel().fit(seen, times=walk.times[:37])
forecast = model.predict(times)

if model.dynamics_.frequency_:
    print(f"The gait repeats every {2 * np.pi / model.dynamics_.frequency_:.1f} frames.")
for name, guess in {"forecast": forecast, "mean image": seen.mean(axis=0), "last frame": seen[-1]}.items():
    print(f"{name:>10}: error of {np.sqrt(np.mean((guess - following.astype(float)) ** 2)):.1f} grey levels")
print("The model still holds:", model.is_consistent(following[:20]))

GaitManifoldDisplay.from_estimator(model).figure_.savefig("gait-manifold.png")
ForecastDisplay.from_estimator(model, following=following).figure_.savefig("gait-forecast.png")
true, expected = (np.array([from_ycbcr420(each) for each in images[::4]]) for images in (following, forecast))
ForecastFramesDisplay(true, expected, times[::4]).plot().figure_.savefig("gait-frames.png")
