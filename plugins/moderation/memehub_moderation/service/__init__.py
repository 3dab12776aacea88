"""`memehub serve`: the classifier over HTTP."""
