"""What the policies that keep one FIFO share. It defines no policy of its own."""
