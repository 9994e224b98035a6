"""Fault logs: from their text to the launches that failed, with what is said of each."""
