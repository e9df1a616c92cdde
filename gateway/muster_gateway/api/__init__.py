"""The HTTPS routes of Puppet Server that agents call."""
