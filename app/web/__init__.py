"""The HTTP service: `create_app` in `main` puts it together."""
