"""Types that each manage one entry of a system table: hosts, fstab, crontabs, SSH keys and yum repositories."""
