"""Documents to located statements. Each format gives passages, and one splitter makes sentences of them."""
