"""Privacy keeps newly learned secrets out of what is already stored."""

from dshw.extension.feature import Feature, Lazy

FEATURE = Feature(
    name="privacy",
    hooks=Lazy("dshw.privacy.sweeper:Sweeper"),
    doctor=Lazy("dshw.privacy.doctor:privacy_problems"),
)
