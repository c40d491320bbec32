"""Bytes on disk: .rec, .idx and .rix."""
