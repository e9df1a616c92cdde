"""Types that each manage one entry of a system table: hosts, fstab, crontabs and authorized keys."""
