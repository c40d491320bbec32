"""`make gpu-report`: tests and measurements on a GPU. Each part is a process, so that one may fail."""
