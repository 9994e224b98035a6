"""What SwiGlu and SwiGluGrad share: x as a plane of half rows, and the search for its tiles."""
