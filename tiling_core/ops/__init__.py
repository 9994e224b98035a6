"""The operators, in a folder for each domain. `request.registry` says how they are found."""
