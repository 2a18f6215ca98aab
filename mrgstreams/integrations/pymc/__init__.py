"""Seeding and checks for PyMC models that contain draws."""
