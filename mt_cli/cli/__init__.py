"""The command line. A file a command: parse, call one function, print. Heavy imports wait until a command runs."""
