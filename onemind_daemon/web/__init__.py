"""`onemind ui`: a page to see and tend the shared mind. It is a process of its own, and as thin as the command."""
