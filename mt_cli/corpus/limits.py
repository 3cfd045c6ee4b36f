"""How much input may ask of the machine. docs/data.md states each of these."""

MEGABYTE = 1 << 20

MAX_LINE_CHARACTERS = 2_000_000
MAX_UNSTREAMED_BYTES = 32 * MEGABYTE  # what a parser must hold at once: a PO or SRT file, a JSON object

# Real text packs to between a third and a thirtieth of its size.
MAX_UNPACKING_RATIO = 200
UNPACKING_ALLOWANCE = 4 * MEGABYTE
