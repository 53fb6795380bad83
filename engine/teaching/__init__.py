"""From views of objects to the arrays that the search reads."""
