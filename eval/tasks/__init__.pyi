from ._many_people import ManyPeople as ManyPeople
from ._occlusion import LongOcclusion as LongOcclusion
from ._tracking import Tracking as Tracking
