"""The tools. Each is a request: its docstring is what the model reads, and its fields are the parameters."""
