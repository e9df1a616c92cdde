"""What jobs with a task, a command or a script keep: their actions, live output and results."""
