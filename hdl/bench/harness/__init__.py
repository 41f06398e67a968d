"""The thin design around an exported core, through which a host runs it."""
