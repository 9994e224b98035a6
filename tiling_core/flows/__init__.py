"""Tilings for callers that bring something other than one request."""
