"""From a file of any format to a table of text, and from that table to facts."""
