from ._archive import ModelFileError as ModelFileError
from ._archive import lock_archive as lock_archive
from ._archive import read_archive as read_archive
from ._archive import refusing_damage as refusing_damage
from ._archive import write_archive as write_archive
