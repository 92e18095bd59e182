"""The symbols that we draw, and their stand-ins for terminals that draw them two cells wide or not at all."""

CURSOR = "▌"
UNFOLDED, FOLDED = "▾", "▸"
BRANCH, LAST_BRANCH, TRUNK = "├", "└", "│"
ELLIPSIS, DOT, ARROW = "…", "·", "→"
FAILED, WARNING, SERIOUS = "✗", "!", "▲"
RULE, CROSS, BULLET, CODE, THUMB = "─", "┼", "•", "▏", "┃"
FORK, LOOP, UP, PAUSED = "↳", "↻", "↑", "‖"

# Bars differ in shape as well as colour.
WAIT, OUTPUT, WORK, APPROVAL, RETRY, COMPACTION = "░", "▇", "▆", "▒", "╍", "▓"
EXTENT, INSTANT, UNENDED, GAP, OTHER = "━", "◇", "›", "┊", "▁"
HELD = "═"
BEFORE, AFTER = "«", "»"
METER = "■"
EIGHTHS = " ▁▂▃▄▅▆▇█"

STATUS = {
    "running": "●",
    "waiting": "◆",
    "done": "✓",
    "failed": FAILED,
    "cancelled": "○",
    "stopped": "■",
    "unknown": "~",  # as before an estimate. Without symbols, "?" is a run that waits
    "unreadable": WARNING,
}

_STAND_INS = {
    "▌▸›»→": ">",
    "↳": "\\",
    "«←": "<",
    "▾↓": "v",
    "↑": "^",
    "╭╮╰╯┌┐┘┏┓┗┛✓┼": "+",
    "└": "`",
    "├│┃▊▎▏▕▍▋▉": "|",
    "…╍": "~",
    "·░": ".",
    "✗×": "x",
    "▇■█": "#",
    "▆▅▄‖": "=",
    "▒◆": "?",
    "═": "^",
    "▓": "%",
    "━─▔▀–": "-",
    "◇○": "o",
    "┊": ":",
    "▁▂▃": "_",
    "●•": "*",
    "↻": "@",
    "▲": "!",
    "≥": ">",
}
TO_ASCII = str.maketrans({glyph: plain for glyphs, plain in _STAND_INS.items() for glyph in glyphs})
"""One cell for one cell, so it can be applied to finished output, borders and scroll bars included."""
