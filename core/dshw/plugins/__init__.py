"""The plugin kit: scaffolds, checks, profiles and skills. It completes the ideas of ThunderForge."""
