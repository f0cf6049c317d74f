def demo() -> None:
    """Run on generated scenes."""
