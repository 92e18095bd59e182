"""Size limits. An item that passes one is refused, and everything else goes on."""

MIB = 1 << 20

LOG_LINE_BYTES = 256 * MIB  # also one decoded zstd frame
CONFIG_BYTES = 4 * MIB
NESTING = 200
YAML_NODES = 100_000
IMAGE_BYTES = 20_000_000
IMAGE_PIXELS = 100_000_000
PROMPT_BYTES = 4 * MIB
ZIP_BYTES = 4096 * MIB  # unpacked
ZIP_ENTRIES = 100_000
