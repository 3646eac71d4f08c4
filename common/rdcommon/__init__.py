"""What the four commands share. It imports none of them."""
