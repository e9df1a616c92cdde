"""Options that several commands share. They import little, since `muster --help` loads them all."""
