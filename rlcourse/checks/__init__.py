"""What a lesson's checks are written with: comparisons that explain themselves, and fakes."""

from rlcourse.checks.comparisons import close, expect, load, pick, require
from rlcourse.checks.running import check

__all__ = ["check", "close", "expect", "load", "pick", "require"]
