"""Runs the Ruby in modules: ERB templates, functions, Hiera backends and the definitions of resource types."""
