"""The one list of features. Each declares what it adds in its own `feature.py`.

The order matters: the agent sees tools in this order, and hooks, doctor checks and detectors run in it.
"""

from dshw.budget import feature as budget
from dshw.capabilities import feature as capabilities
from dshw.capture import feature as capture
from dshw.extension.feature import Feature
from dshw.guard import feature as guard
from dshw.inspector import feature as inspector
from dshw.judge import feature as judge
from dshw.kobold import feature as kobold
from dshw.live import feature as live
from dshw.plugins import feature as plugins
from dshw.privacy import feature as privacy
from dshw.snapshots import feature as snapshots
from dshw.steering import feature as steering

FEATURES: tuple[Feature, ...] = (
    inspector.FEATURE,
    capabilities.FEATURE,
    capture.FEATURE,
    kobold.FEATURE,
    judge.FEATURE,
    guard.FEATURE,
    steering.FEATURE,
    plugins.FEATURE,
    budget.FEATURE,
    snapshots.FEATURE,
    live.FEATURE,
    privacy.FEATURE,
)
