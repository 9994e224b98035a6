"""What FlashAttn and FlashAttnMetadata must agree on."""
