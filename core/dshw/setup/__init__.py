"""Setting dshw up: changing `config.yaml` for the user, and trying what it names."""
