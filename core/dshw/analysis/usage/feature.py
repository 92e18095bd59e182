"""Usage reports what was spent, and can stop a run that has reached its budget."""

from dshw.extension.feature import Feature, Lazy

FEATURE = Feature(
    name="usage",
    hooks=Lazy("dshw.harness.budget:LiveBudget"),
)
