"""What the review page and the service share: listening, and checking each request."""
