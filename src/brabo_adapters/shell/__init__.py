"""Shell commands, read with tree-sitter's bash grammar.

The grammar was made for editors, and here and there it reads a script otherwise than bash does. Where that
could hide a command, the text is read again or the script is reported as not understood.
"""

from brabo_adapters.shell.reader import parse_command

__all__ = ["parse_command"]
