"""How each of PyTensor's linkers calls the kernel."""
