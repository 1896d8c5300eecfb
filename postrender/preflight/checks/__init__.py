"""One module or package for each public check name. Checks do not import each other."""
