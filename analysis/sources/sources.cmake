# Turns the sites of a trace into source lines.
