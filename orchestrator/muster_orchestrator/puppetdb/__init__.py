"""The part of PuppetDB's query languages that muster answers."""
