"""Runs that an operator asks for, and the rules that pace them."""
