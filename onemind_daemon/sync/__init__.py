"""Observe, plan, apply: keeps every replica in step with the journal."""
