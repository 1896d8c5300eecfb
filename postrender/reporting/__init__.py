"""Reports of what a render or a deploy changes, and why. They never contain Secret values."""
