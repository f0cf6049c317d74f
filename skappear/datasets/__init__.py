from ._scenes import FaceCrops as FaceCrops
from ._scenes import Scene as Scene
from ._scenes import make_crossing as make_crossing
from ._scenes import make_face_clip as make_face_clip
from ._scenes import make_faces as make_faces
from ._scenes import make_moving_target as make_moving_target
from ._scenes import make_walker as make_walker
