"""Looking back, going back, and settling conflicts."""
