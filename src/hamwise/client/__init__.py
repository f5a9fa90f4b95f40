"""How a one-message command reaches the daemon. These modules must import very little."""
