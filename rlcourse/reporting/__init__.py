"""What a run shows: progress, tables, plots, videos, and its verdict beside a reference."""
