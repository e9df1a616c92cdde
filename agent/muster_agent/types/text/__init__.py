"""Types that edit one part of a text file, and leave the rest of it alone."""
