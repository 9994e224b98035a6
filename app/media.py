"""The media types of answers."""

JSON = "application/json"
JSON_LINES = "application/x-ndjson"
TEXT = "text/plain; charset=utf-8"
CSV = "text/csv; charset=utf-8"
BINARY = "application/octet-stream"
SVG = "image/svg+xml"
