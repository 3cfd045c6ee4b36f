"""The server's limits. docs/serving.md states each of these."""

from mt_cli.io.input_file import MEGABYTE

HEAD_BYTES = 64 << 10  # the URL and the headers
TEXT_BODY_BYTES = 1 * MEGABYTE
FILE_BODY_BYTES = 10 * MEGABYTE
HELD_BODY_BYTES = 32 * MEGABYTE  # of all unanswered requests together; a parsed document is many times its size
SMALL_BODY_BYTES = 16 << 10  # a body this small is accepted even when HELD_BODY_BYTES is used up
TRANSFER_SECONDS = 60  # to send a request, or to read a response

SHORT_CHARACTERS = 1000  # a request up to this size is short, and is batched with others
SHORT_REQUESTS = 1024
LONG_REQUESTS = 32  # files too
TEXTS = 10_000  # in one request
ALTERNATIVES = 9

DOWNLOAD_SECONDS = 600
DOWNLOAD_BYTES = 128 * MEGABYTE
