"""The levels that a criterion's question offers."""

import math

from verdict_shared.rubric.limits import MAX_LEVELS
from verdict_shared.rubric.scales import NumericScale, Scale, value_on
from verdict_shared.rubric.schema import Criterion, Level


def levels_of(criterion: Criterion, scale: Scale) -> tuple[Level, ...]:
    """The first of: its `levels`; the scale's labels; two or more anchors; every step if they fit; ten even values."""
    if criterion.levels:
        return criterion.levels
    anchors = {value: text for key, text in criterion.anchors.items() if (value := value_on(scale, key)) is not None}
    if not isinstance(scale, NumericScale):
        return tuple(
            Level(value=value, label=label, description=anchors.get(value, "")) for label, value in scale.points.items()
        )
    values = sorted(anchors) if len(anchors) >= 2 else _spread(scale)
    return tuple(Level(value=value, description=anchors.get(value, "")) for value in values)


def _spread(scale: NumericScale) -> list[float]:
    first, step = (scale.min, scale.step) if scale.step else (float(math.ceil(scale.min)), 1.0)
    # The allowance keeps 0.3 / 0.1 from counting as two steps.
    steps = (scale.max - first) / step + 1e-9
    if not 1 <= steps < MAX_LEVELS:
        steps = MAX_LEVELS - 1
        first, step = scale.min, (scale.max - scale.min) / steps
    return [round(first + index * step, 12) for index in range(int(steps) + 1)]
