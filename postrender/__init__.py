"""storagegen: storage classes, config hashes and placement for charts that you don't own."""

__version__ = "0.2.1"
