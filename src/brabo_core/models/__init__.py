"""The rules about models: cost, reasoning and tool menus."""
