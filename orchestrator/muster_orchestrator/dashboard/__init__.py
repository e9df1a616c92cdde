"""The pages that show a fleet to people, rendered on the server."""
