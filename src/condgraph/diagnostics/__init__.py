"""How close an estimate is to a known truth."""
