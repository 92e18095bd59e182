"""The budget stops an attached run that has spent too much."""

from dshw.extension.feature import Feature, Lazy

FEATURE = Feature(
    name="budget",
    hooks=Lazy("dshw.budget.hooks:LiveBudget"),
)
