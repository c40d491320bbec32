"""Transforms. A user's becomes a program: a tree of the core's steps, among which may be steps in Python."""
