"""The toolkit's matmul tiling library: settings in, the members of a `TCubeTiling` out."""
