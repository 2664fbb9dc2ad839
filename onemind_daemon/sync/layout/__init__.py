"""Where each shared file belongs on this machine."""
