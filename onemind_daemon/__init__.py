"""OneMind. The public surface is the `onemind` command; every module here is internal."""

__version__ = "0.2.0"
