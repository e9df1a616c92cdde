"""The package type, and one provider for each package manager."""
