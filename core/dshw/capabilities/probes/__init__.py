"""Each probe finds one kind of entry. None installs anything or starts a server."""
