"""Concepts whose value is a prediction from other concepts. The engine knows no more of networks."""

from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.ir.maps import Prediction


class Reader(NamedTuple):
    """Input k is row `signals[k]` of the signals. Row `member_row` of drawn weights picks a member."""

    prediction: Prediction
    signals: Ints
    member_row: int | None

    def value(self, inputs: Floats, weights: Floats | None, runs: Ints | slice = slice(None)) -> Floats:
        """From inputs x runs, in the user's units."""
        drawn = weights is not None and self.member_row is not None
        members = weights[self.member_row, runs].astype(np.intp) if drawn and weights is not None else None
        return self.prediction.predictor(inputs, members)
