"""The format of a goal."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rdcommon.errors import quoted
from rdcommon.sections import LocatedError, Section
from rdlab import metrics
from rdlab.peers import Policy

Amount = Any
"""A value in the unit of the goal's metric. It is parsed once that metric is known."""


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else [] if value is None else value


Policies = Annotated[list[Policy], BeforeValidator(_as_list)]


class Reference(Section):
    """The denominator of a relative goal. A key that is left out is the same as in the goal."""

    figure: str | None = None
    policy: Policy | None = None
    case: str | None = None


class Goal(Section):
    """Bounds on the mean of a metric over the seeds, and a published value to print beside it.

    The file format calls the metric's name `figure`.
    """

    figure: str
    policy: Policies = Field(default=[])
    at: dict[str, Any] = Field(default={})
    relative_to: Reference | None = None
    at_most: Amount = None
    at_least: Amount = None
    paper: Amount = None
    """A value, words such as `0.61 to 0.96`, or a list with one of these for each window."""
    otherwise: Goal | None = Field(default=None, alias="or")

    @property
    def unit(self) -> metrics.Unit:
        return "number" if self.relative_to else metrics.unit(self.figure)

    @property
    def alternatives(self) -> list[Goal]:
        return [self, *(self.otherwise.alternatives if self.otherwise else [])]

    def bound(self, key: Literal["at_least", "at_most"]) -> float | None:
        value = getattr(self, key)
        return None if value is None else metrics.parse(value, self.unit)

    def published(self) -> dict[str, Any]:
        """The paper's value, as results.json holds it."""
        try:
            return {"paper": None if self.paper is None else metrics.parse(self.paper, self.unit)}
        except ValueError:
            return {"paper": None, "paper_text": str(self.paper)}

    def applies_at(self, point: Mapping[str, Any]) -> bool:
        return all(key in point and point[key] == value for key, value in self.at.items())

    def by_window(self, windows: Sequence[str]) -> list[Goal]:
        """Itself, or one goal for each window if `paper` is a list. A null skips its window."""
        if not isinstance(self.paper, list):
            return [self]
        if len(self.paper) != len(windows):
            raise LocatedError(
                ["goals"],
                f"{self.figure} has {len(self.paper)} `paper` values for {len(windows)} windows; "
                "give one for each, or write a range as `1 to 2`",
            )
        return [
            self._in_window(window, paper)
            for window, paper in zip(windows, self.paper, strict=True)
            if paper is not None
        ]

    def _in_window(self, window: str, paper: Amount) -> Goal:
        other = self.relative_to
        if other and other.figure:
            other = other.model_copy(update={"figure": f"{other.figure}@{window}"})
        changes = {"figure": f"{self.figure}@{window}", "relative_to": other, "paper": paper}
        return self.model_copy(update=changes)

    @model_validator(mode="after")
    def _check(self) -> Self:
        other = self.relative_to.figure if self.relative_to else None
        for metric in (self.figure, other or self.figure):
            if metrics.Name.parse(metric).metric not in metrics.UNITS:
                raise ValueError(
                    f"no metric {quoted(metric)}; choose from {', '.join(metrics.UNITS)}"
                )
        if (o := self.otherwise) and (o.at or o.policy[1:] or isinstance(o.paper, list)):
            raise LocatedError(["or"], "is one metric, so it takes neither `at` nor lists")
        for key in ("at_least", "at_most"):
            try:
                self.bound(key)
            except ValueError as error:
                raise LocatedError([key], str(error)) from None
        return self
