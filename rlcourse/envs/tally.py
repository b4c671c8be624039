"""What training's episodes came to, kept as evidence for a run that does not learn."""

from dataclasses import dataclass


@dataclass
class Tally:
    episodes: int = 0
    cut: int = 0  # of those, by --episode-limit
    lowest: float = 0.0  # score
    highest: float = 0.0
    rewarded: bool = False  # some step has paid something

    def add(self, score: float, cut: bool) -> None:
        self.join(Tally(1, cut, score, score))

    def join(self, other: "Tally") -> "Tally":
        if other.episodes:
            self.lowest = min(self.lowest, other.lowest) if self.episodes else other.lowest
            self.highest = max(self.highest, other.highest) if self.episodes else other.highest
        self.episodes += other.episodes
        self.cut += other.cut
        self.rewarded |= other.rewarded
        return self
