"""Box filters, at a cost that hardly depends on their size."""
