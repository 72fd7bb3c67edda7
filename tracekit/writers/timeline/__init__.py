"""What the Perfetto and Chrome JSON exports share: which rows a viewer shows, and where everything goes on them."""
