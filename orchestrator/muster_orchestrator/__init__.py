"""The CA, inventory, deploys, jobs, reports and the HTTP API."""
