"""Arrays in, numbers out: how good a model is, and which samples it does not suit."""
