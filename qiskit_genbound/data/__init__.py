"""The built-in data sets, and tables as people save them."""
