"""One typed object for each section of storagegen.yaml."""
