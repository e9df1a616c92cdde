"""What lets a fleet move from Puppet one node at a time."""
