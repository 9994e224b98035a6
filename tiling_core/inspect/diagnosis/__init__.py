"""From a whole log to each fault: its kernel, its members, and what is suspect in them."""
