"""Learn which variables of a table depend on each other directly."""
