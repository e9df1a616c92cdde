"""The rotation of the fleet's keys: who each step waits for, and the work that leads from one step to the next."""
