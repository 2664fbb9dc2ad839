"""The only code that replaces or removes a user's file, and all differences between platforms."""
