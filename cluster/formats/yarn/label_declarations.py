"""How `yarn rmadmin` and the load simulator declare a label."""

import re

DECLARATION = re.compile(r"([^()]+)(?:\(\s*+(?:exclusive\s*+=\s*+(true|false)\s*+)?\))?")
"""`name`, `name()` or `name(exclusive=false)`: the name, then the flag if it is given."""
