"""What plugins implement. Import these names from `memehub` itself."""
