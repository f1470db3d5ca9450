"""Lock and power experiments on bare metal: the host side."""
