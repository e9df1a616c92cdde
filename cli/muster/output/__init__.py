"""What commands print: JSON, Puppet values, and lines and tables for people."""
