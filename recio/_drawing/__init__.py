"""Pictures of images with their labels, for `recio.show` and for notebooks."""
