"""``python -m skappear`` is the ``skappear`` command."""

from .cli import main

main()
