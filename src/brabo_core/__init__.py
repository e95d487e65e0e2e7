"""The rules of Brabo, pure: no I/O, clock, randomness or event loop."""
