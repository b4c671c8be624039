"""A run from start to finish: flags, hardware, the step counter, evaluation and signals."""
