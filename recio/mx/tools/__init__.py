"""mx.tools."""
