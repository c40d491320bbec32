"""Speed and memory measurements. README.md says how to run them."""
