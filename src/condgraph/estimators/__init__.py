"""The methods as scikit-learn estimators: thin classes with no numerics of their own."""
