"""The decoders that run in Python, for what the core declines, and the choices that all decoders share."""
