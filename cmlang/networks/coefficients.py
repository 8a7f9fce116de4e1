"""What `regression` and `logit` share: a weight for each input, with its error."""

from collections import Counter

import numpy as np

from cmlang.arrays import Floats
from cmlang.networks.base import Details, Lesson, Listing
from cmlang.networks.scores import finite
from cmlang.text import counted, listed

INTERCEPT = "intercept"


def with_ones(x: Floats, intercept: bool = True) -> Floats:
    return np.column_stack([np.ones(len(x)), x]) if intercept else x


def checked_design(lesson: Lesson, intercept: bool) -> tuple[list[str], Floats, Floats]:
    """The names, the design, and the root of (X'X)^-1. Inputs that cannot be told apart are refused."""
    from cmlang.linear import triangle

    names, design = [INTERCEPT] * intercept + lesson.coding.names, with_ones(lesson.x, intercept)
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise lesson.fault(f"two coefficients would be called {name}", "rename the column that has this name")
    if len(design) < len(names):
        message = f"{counted(len(names), 'coefficient')} cannot be learned from {counted(len(design), 'row')}"
        raise lesson.fault(message, "use fewer inputs, or add rows")
    factor = triangle(design.T, lesson.y[:, -1])
    if len(tied := factor.tied()):
        which = listed([names[at] for at in tied.tolist()], most=10)
        if len(tied) == 1:
            raise lesson.fault(f"{which} is 0 in every training row", "drop it")
        message = f"{which} are collinear: one of them follows from the others in every training row"
        raise lesson.fault(message, "drop one of them")
    return names, design, factor.root()


def inference(names: list[str], weights: Floats, stderr: Floats, spare: float) -> Details:
    """Two-sided p-values and 95% intervals, by Student's t with `spare` degrees of freedom."""
    from scipy.special import stdtr, stdtrit

    with np.errstate(divide="ignore", invalid="ignore"):
        reach = stdtrit(spare, 0.975) * stderr
        p = 2 * stdtr(spare, -np.abs(weights / stderr))
    columns = {
        "coefficients": weights,
        "stderr": stderr,
        "p": p,
        "low": weights - reach,
        "high": weights + reach,
    }
    return {key: dict(zip(names, map(finite, values), strict=True)) for key, values in columns.items()}


def coefficient_listing(result: Details, *more: tuple[str, str]) -> Listing:
    """`more` are further columns, each as its heading and its key."""
    headings, keys = zip(
        *(
            ("estimate", "coefficients"),
            ("stderr", "stderr"),
            ("p", "p"),
            ("2.5%", "low"),
            ("97.5%", "high"),
            *more,
        ),
        strict=True,
    )
    return Listing(
        ["", *headings], [[name, *(result[key][name] for key in keys)] for name in result["coefficients"]]
    )
