"""The two papers' trackers as published, as parts of the one loop."""
