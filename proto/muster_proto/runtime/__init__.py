"""What every service needs to run: settings, logs, metrics, files, threads and child processes."""
