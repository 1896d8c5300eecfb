"""One module for each mutation that a plan can contain. Every operation is plain data."""
