"""Compilation, threads, memory and progress: how work runs, not what it computes."""
