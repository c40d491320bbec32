"""The steps that users list, and the core's steps that they become."""
