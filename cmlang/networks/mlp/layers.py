"""The layers of several copies of one network, as batched tensors: copies x units x rows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from cmlang.arrays import Floats
from cmlang.engine.squashes import SQUASHES
from cmlang.ir.settings import SQUASH_SHAPES, Squash


class Shape(NamedTuple):
    """A copy's parameters are one row: for each layer, units x (inputs + 1), with the biases last."""

    sizes: Sequence[int]
    squash: Squash
    softmax: bool

    @property
    def length(self) -> int:
        return sum((inputs + 1) * units for inputs, units in pairwise(self.sizes))

    @property
    def gain(self) -> float:
        """About how much larger its weights must be than those of tanh units, to do the same."""
        return float((SQUASH_SHAPES[self.squash.name].slope * self.squash.steepness) ** -0.5)

    def layers(self, parameters: Any) -> list[Any]:
        """Views, each copies x units x (inputs + 1), and then any further axes of `parameters`."""
        views, first = [], 0
        for inputs, units in pairwise(self.sizes):
            part = parameters[:, first : first + units * (inputs + 1)]
            first += units * (inputs + 1)
            views.append(part.reshape(len(parameters), units, inputs + 1, *parameters.shape[2:]))
        return views

    def initial(self, seed: Sequence[int]) -> Floats:
        """Each unit starts with sums of about unit size, on its own part of the squash."""
        random, parameters = np.random.default_rng(seed), np.empty((1, self.length))
        *hidden, last = self.layers(parameters)
        for layer, size in (*((layer, self.gain) for layer in hidden), (last, 0.3)):
            layer[...] = random.uniform(-1.7, 1.7, layer.shape) * size / np.sqrt(layer.shape[2] - 1)
            layer[:, :, -1] = random.uniform(-1, 1, layer.shape[1]) * size * (layer is not last)
        if hidden and self.squash.name != "linear":
            # Nguyen and Widrow: many units on few inputs must be steep, so that each has its own stretch.
            hidden[0] *= max(1.0, 0.4 * self.sizes[1] ** (1 / self.sizes[0]))
        first: Floats = parameters[0]
        return first

    def forward(self, parameters: Any, x: Any) -> list[Any]:
        """`x` is inputs x rows. Gives it, and then what each layer puts out."""
        values, layers = [x], self.layers(parameters)
        for layer in layers:
            if values[-1].ndim == 2:  # all copies read the same rows, so one product serves them
                sums = (layer[:, :, :-1].reshape(-1, len(x)) @ x).reshape(*layer.shape[:2], -1)
            else:
                sums = layer[:, :, :-1] @ values[-1]
            sums += layer[:, :, -1:]
            if layer is not layers[-1]:
                with np.errstate(over="ignore"):
                    SQUASHES[self.squash.name](sums, self.squash.steepness)
            elif self.softmax:
                sums -= sums.max(axis=1, keepdims=True)
                np.exp(sums, out=sums)
                sums /= sums.sum(axis=1, keepdims=True)
            values.append(sums)
        return values

    def backward(self, parameters: Any, values: list[Any], errors: Any) -> Iterator[tuple[int, Any]]:
        """From derivatives by the last layer's sums, those by each layer's sums, the last layer first."""
        layers = self.layers(parameters)
        for at in reversed(range(len(layers))):
            yield at, errors
            if at:
                weights = layers[at][:, :, :-1].transpose(0, 2, 1)
                errors = weights * errors if weights.shape[2] == 1 else weights @ errors
                if self.squash.name != "linear":
                    slope = (1 if self.squash.name == "tanh" else values[at]) - values[at] ** 2
                    errors = errors * (slope if self.squash.steepness == 1 else self.squash.steepness * slope)

    def gradient(self, parameters: Any, values: list[Any], errors: Any) -> Any:
        """copies x parameters, summed over the rows."""
        gradient = np.empty_like(parameters)
        layers = self.layers(gradient)
        for at, own in self.backward(parameters, values, errors):
            if at:
                layers[at][:, :, :-1] = own @ values[at].transpose(0, 2, 1)
            else:
                layers[0][:, :, :-1] = (own.reshape(-1, own.shape[2]) @ values[0].T).reshape(
                    *own.shape[:2], -1
                )
            layers[at][:, :, -1] = own.sum(axis=2)
        return gradient

    def jacobian(self, parameters: Any, values: list[Any], errors: Any) -> Any:
        """As `gradient`, but copies x parameters x rows."""
        jacobian = np.empty((*parameters.shape, errors.shape[2]), parameters.dtype)
        layers = self.layers(jacobian)
        for at, own in self.backward(parameters, values, errors):
            np.multiply(own[:, :, None], values[at][..., None, :, :], out=layers[at][:, :, :-1])
            layers[at][:, :, -1] = own
        return jacobian

    def losses(self, outputs: Any, y: Any) -> Any:
        """copies x rows: the cross-entropy under softmax, and else the mean squared error."""
        if self.softmax:
            return -np.log(np.maximum((outputs * y).sum(axis=1), 1e-30))
        return ((outputs - y) ** 2).mean(axis=1)
