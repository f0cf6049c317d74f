from ._gallery import draw_gallery as draw_gallery
from ._overlay import Overlay as Overlay
from ._overlay import draw_figure as draw_figure
from ._overlay import draw_label as draw_label
from ._recorder import Recorder as Recorder
from ._summary import Sighting as Sighting
from ._summary import TrackSummary as TrackSummary
