"""Which records each rank gets at each step."""
