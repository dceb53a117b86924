# Programs that only set-up uses.
