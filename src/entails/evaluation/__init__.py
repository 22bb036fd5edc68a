"""A judge and rules applied to data: predict, audit, repair."""
