"""The central filebucket: the content that files had before agents replaced them."""
