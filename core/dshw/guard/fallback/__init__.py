"""The data with which the bridge guards a run while the worker is down."""
