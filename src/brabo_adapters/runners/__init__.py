"""Running commands with no sandbox, and the parts that the brokers share."""
