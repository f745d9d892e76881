"""Judges jprof's stacks against what a program can really do. See docs/testing.md."""
