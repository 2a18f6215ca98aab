"""The directory that child processes have on `PYTHONPATH`. It holds only `sitecustomize`."""
