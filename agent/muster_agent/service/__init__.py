"""The agent as a service: it joins a fleet, runs on a timer or on command, and reports."""
