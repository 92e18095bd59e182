"""The plugin kit scaffolds, checks and tries out plugins and skills."""

from dshw.extension.feature import Feature, Lazy

FEATURE = Feature(
    name="plugins",
    tools=Lazy("dshw.plugins.tools:agent_tools"),
    doctor=Lazy("dshw.plugins.presets:hidden_skills"),
)
