"""What a node knows about itself, under Facter's names."""
