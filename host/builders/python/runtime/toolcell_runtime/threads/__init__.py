"""Threads that take turns: one runs until it waits."""
