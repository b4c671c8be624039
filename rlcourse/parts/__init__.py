"""Building blocks that lessons import: layers, schedules, and copies of earlier lessons' files."""
