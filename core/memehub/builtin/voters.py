"""The voters that only weigh."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

import memehub


class Average(memehub.Voter):
    """The weighted mean of the experts' probabilities."""

    name = "average"

    def combine(self, probabilities: Mapping[str, np.ndarray]) -> memehub.Vote:
        return memehub.Vote(self.mean(probabilities))


class Majority(memehub.Voter):
    """The LT-EDI paper's weighted vote. Its probabilities are shares of the vote."""

    name = "majority"

    def combine(self, probabilities: Mapping[str, np.ndarray]) -> memehub.Vote:
        shares = self.shares(probabilities)
        leading = np.isclose(shares, shares.max(axis=1, keepdims=True))
        # The paper is silent on ties; label order would be an arbitrary way to break them.
        return memehub.Vote(shares, np.where(leading, self.mean(probabilities), -1).argmax(axis=1))
