"""Reading and writing each format of table."""
