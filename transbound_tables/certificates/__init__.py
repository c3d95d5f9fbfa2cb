"""What all certificates share: their layouts, their JSON, and citations."""
