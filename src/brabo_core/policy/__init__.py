"""Who may cause which effect, and how much may be spent."""
