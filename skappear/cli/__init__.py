"""The ``skappear`` command: arguments and progress only."""

from ._app import main as main
