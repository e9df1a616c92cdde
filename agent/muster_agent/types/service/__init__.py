"""The service type, and one provider for each init system."""
