"""The ports over one WebSocket: `hub` on the host, `serving` on the person's machine."""
