"""Everything that touches the world, each behind a port of `brabo_core`."""
