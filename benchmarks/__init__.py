"""Speed and memory measurements. docs/performance.md says how to run them."""
