"""Reading and changing files that other programs use at the same time, and all differences between platforms."""
