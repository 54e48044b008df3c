"""What Python needs in a cell, so that code which was written for an ordinary system runs unchanged."""
