"""A user's C++ header, read for one struct. Nothing is included, and nothing is compiled."""
