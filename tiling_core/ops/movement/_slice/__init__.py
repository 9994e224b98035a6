"""The engine that Slice and StridedSlice share."""
