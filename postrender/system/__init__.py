"""Operating system services: files, processes, concurrency, the console and input limits."""
