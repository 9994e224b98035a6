"""What RmsNorm, GemmaRmsNorm and the two forms of AddRmsNorm share."""
