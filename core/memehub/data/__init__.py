"""Files in and files out: images, tables, data set discovery, the cache and the writers."""
