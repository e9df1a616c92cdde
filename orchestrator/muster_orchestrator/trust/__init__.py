"""Who may join the fleet and who may command it."""
