"""One self-contained HTML page of evidence about a network."""
