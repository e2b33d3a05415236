"""Logging in to hosts, and starting our program there."""
