"""This machine as it stands: its settings, and a look at the store. Nothing here syncs, locks or waits."""
